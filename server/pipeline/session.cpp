#include "server/pipeline/session.h"

#include <algorithm>
#include <cstring>
#include <format>
#include <new>
#include <utility>

namespace sluice::server {
namespace {

// Each image counts as at least this share of the quota, so tiny or failed ones cannot pile up.
constexpr std::size_t kMaxImagesInStream = 256;

Lease Allocated(Lease lease) {
  if (lease == nullptr) throw std::bad_alloc();
  return lease;
}

// At most what a plan keeps of its chain's own taps. A tap takes two letters or more to spell.
std::size_t TapBytes(const Chain& chain) {
  std::size_t taps = 0;
  for (const Step& step : chain.steps()) {
    taps += step.taps ? step.taps->values.size() : step.text.size() / 2;
  }
  return taps * sizeof(float);
}

}  // namespace

Session::Session(Pipeline& pipeline, std::weak_ptr<Listener> listener)
    : pipeline_(pipeline),
      listener_(std::move(listener)),
      quota_(Budget::Quota(pipeline.stream_quota_bytes())) {}

Session::~Session() {
  if (awaited_ != nullptr) awaited_->Withdraw(ticket_);
}

void Session::Open(Recipe recipe) {
  Post([recipe = std::move(recipe)](Session& self) mutable {
    Status status;
    try {
      self.stream_recipe_ = CheckRecipe(self.pipeline_, std::move(recipe));
    } catch (const std::exception&) {
      status = CurrentExceptionStatus();
    }
    if (const auto listener = self.listener_.lock()) listener->OnOpened(status);
    if (status.ok()) self.Ready();
  });
}

void Session::Begin(ImageRequest request) {
  job_ = std::make_shared<Job>();
  job_->recipient = listener_;
  job_->report.id = request.id;
  missing_ = request.shared && request.shared->input_offset ? 0 : request.length;
  Post([request = std::move(request)](Session& self) mutable { self.Start(std::move(request)); });
}

void Session::Start(ImageRequest request) {
  if (!request.status.ok()) return Fail(request.status);
  if (request.shared) job_->shared = CheckPlaces(*request.shared, request.length);
  recipe_ = Override(pipeline_, stream_recipe_, std::move(request.recipe));
  if (request.raw) {
    PlanJob(pipeline_, recipe_, *request.raw, *job_);
    if (request.length != request.raw->bytes()) {
      throw Error(Reason::kBadRequest, std::format("the raw shape takes {} bytes, but {} are sent",
                                                   request.raw->bytes(), request.length));
    }
    return Admit();
  }
  job_->file_bytes = request.length;
  Await(pipeline_.FileBudget(request.length), request.length, [](Session& self, Lease file) {
    self.job_->file = Allocated(std::move(file));
    self.Receive(self.job_->file.get());
  });
}

void Session::Receive(std::byte* destination) {
  job_->EndStage(Stage::kWait);
  cursor_ = destination;
  // A parser must not see a file change under it.
  if (job_->file != nullptr && job_->shared.input != nullptr) {
    std::memcpy(destination, job_->shared.input, job_->file_bytes);
  }
  EndChunk();
}

void Session::Append(std::span<const std::byte> bytes) {
  missing_ -= bytes.size();
  if (job_ == nullptr) return;
  std::memcpy(cursor_, bytes.data(), bytes.size());
  cursor_ += bytes.size();
}

void Session::EndChunk() {
  if (job_ == nullptr || missing_ > 0) return Ready();
  job_->EndStage(Stage::kReceive);
  if (job_->file == nullptr) return Submit();
  Post(&Session::Probe);
}

void Session::Probe() {
  const codecs::FileInfo info = codecs::Probe({job_->file.get(), job_->file_bytes});
  job_->file_info = info;
  PlanJob(pipeline_, recipe_, info.shape, *job_);
  Admit();
}

void Session::Admit() {
  const std::size_t bytes = WorkingBytes(*job_);
  Budget& pixels = pipeline_.PixelBudget(static_cast<double>(bytes));
  const std::size_t own_taps = recipe_.chain == stream_recipe_.chain ? 0 : TapBytes(*recipe_.chain);
  const std::size_t share =
      std::clamp(bytes + own_taps, quota_->capacity() / kMaxImagesInStream, quota_->capacity());
  const auto with_memory = [](Session& self, Lease memory) {
    AssignMemory(*self.job_, Allocated(std::move(memory)));
    if (self.job_->file_info) return self.Submit();
    self.Receive(self.job_->input.data);
  };
  Await(*quota_, share, [&pixels, bytes, with_memory](Session& self, Lease quota) {
    self.job_->quota = std::move(quota);
    self.Await(pixels, bytes, with_memory);
  });
}

void Session::Fail(const Status& status) {
  job_->report.status = status;
  job_->file.reset();
  job_->plan.reset();
  job_->quota.reset();
  Await(*quota_, quota_->capacity() / kMaxImagesInStream, [](Session& self, Lease quota) {
    self.job_->quota = std::move(quota);
    self.Submit();
  });
}

void Session::Submit() {
  pipeline_.Submit(std::exchange(job_, nullptr));
  Ready();
}

void Session::Ready() {
  if (const auto listener = listener_.lock()) listener->OnReady();
}

// What waits holds the session weakly, so that a stream's memory goes the moment that it does.
void Session::Post(std::function<void(Session&)> step) {
  pipeline_.PostIntake([weak = weak_from_this(), step = std::move(step)] {
    const auto self = weak.lock();
    if (self == nullptr) return;
    try {
      step(*self);
    } catch (const std::exception&) {
      if (self->job_ != nullptr) self->Fail(CurrentExceptionStatus());
    }
  });
}

void Session::Await(Budget& budget, std::size_t bytes, Continuation next) {
  awaited_ = &budget;
  ticket_ = budget.Request(bytes, [weak = weak_from_this(), next = std::move(next)](Lease lease) {
    if (const auto self = weak.lock()) {
      self->Post([next, lease = std::move(lease)](Session& session) mutable {
        next(session, std::move(lease));
      });
    }
  });
}

}  // namespace sluice::server
