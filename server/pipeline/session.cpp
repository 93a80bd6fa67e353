#include "server/pipeline/session.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <format>
#include <new>
#include <tuple>
#include <utility>

namespace sluice::server {
namespace {

// Each image counts as at least this share of the quota, so tiny or failed ones cannot pile up.
constexpr std::size_t kMaxImagesInStream = 256;

// The share of its quota that a stream may take in pageable memory, rather than wait for others.
// So a trickle of small images does not queue behind another stream's flood.
constexpr std::size_t kOverdraftDivisor = 64;

// A file up to this size is copied and probed on the caller's thread, which saves two wake-ups.
constexpr std::size_t kQuickFileBytes = kMiB;

constexpr std::size_t kUncountedTapBytes = kMiB / 4;

std::uint64_t NextStream() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

Lease Allocated(Lease lease) {
  if (lease == nullptr) throw std::bad_alloc();
  return lease;
}

// At most what a chain and two of its plans keep. A tap takes two letters or more to spell.
std::size_t TapBytes(const Chain& chain) {
  std::size_t taps = 0;
  for (const Step& step : chain.steps()) {
    taps += 2 * (step.taps ? step.taps->values.size() : step.text.size() / 2);
  }
  for (const Kernel* kernel : KernelsOf(chain.WidestPlan()->passes)) {
    taps += 2 * (kernel->row().size() + kernel->column().size());
  }
  return taps * sizeof(float) + 2 * chain.WidestPlan()->passes.size() * sizeof(Pass);
}

}  // namespace

Session::Session(Pipeline& pipeline, std::weak_ptr<Listener> listener)
    : pipeline_(pipeline),
      listener_(std::move(listener)),
      stream_(NextStream()),
      quota_(Budget::Quota(pipeline.stream_quota_bytes())),
      overdraft_(Budget::Quota(quota_->capacity() / kOverdraftDivisor)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out while the line moves up
Session::~Session() {
  if (awaited_ != nullptr) awaited_->Withdraw(ticket_);
}

void Session::Open(Recipe recipe) {
  Post([recipe = std::move(recipe)](Session& self) mutable {
    Status status;
    try {
      self.stream_recipe_ = CheckRecipe(self.pipeline_, std::move(recipe));
      if (const std::size_t taps = TapBytes(*self.stream_recipe_.chain);
          taps > kUncountedTapBytes) {
        self.stream_taps_ = self.pipeline_.CountExtra(taps, "the recipe's taps");
      }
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
  job_->stream = stream_;
  job_->sent_bytes = request.length;
  job_->report.id = request.id;
  missing_ = request.shared && request.shared->input_offset ? 0 : request.length;
  const bool quick = !request.recipe.steps && !request.recipe.options;
  Task start = [request = std::move(request)](Session& self) mutable {
    self.Start(std::move(request));
  };
  quick ? Run(start) : Post(std::move(start));
}

void Session::Start(ImageRequest request) {
  if (!request.status.ok()) return Fail(request.status);
  if (request.shared) job_->shared = CheckPlaces(*request.shared, request.length);
  recipe_ = Override(pipeline_, stream_recipe_, std::move(request.recipe));
  if (request.raw) {
    PlanJob(pipeline_, recipe_, {*request.raw, ChannelLayout::Usual(request.raw->channels)}, *job_);
    if (request.length != request.raw->bytes()) {
      throw Error(Reason::kBadRequest, std::format("the raw shape takes {} bytes, but {} are sent",
                                                   request.raw->bytes(), request.length));
    }
    return Admit();
  }
  const std::size_t length = request.length;
  const auto with_memory = [length](Session& self, Lease file) {
    self.job_->file = Allocated(std::move(file));
    self.job_->file_bytes = {self.job_->file.get(), length};
    self.Receive(self.job_->file.get());
  };
  Budget& files = pipeline_.FileBudget(length);
  if (auto file = files.TryLend(length)) return with_memory(*this, std::move(*file));
  if (auto file = TryOverdraft(length)) return with_memory(*this, std::move(*file));
  Await(files, length, with_memory);
}

std::optional<Lease> Session::TryOverdraft(std::size_t bytes) {
  std::optional<Lease> allowance = overdraft_->TryLend(bytes);
  std::optional<Lease> memory = allowance ? pipeline_.large_budget().TryLend(bytes) : std::nullopt;
  if (!memory) return std::nullopt;
  return Lease(std::make_shared<std::pair<Lease, Lease>>(*allowance, *memory), memory->get());
}

void Session::Receive(std::byte* destination) {
  job_->EndStage(Stage::kWait);
  cursor_ = destination;
  const bool shared_file = job_->file != nullptr && job_->shared.input != nullptr;
  shared_file ? CopySharedFile() : EndChunk();
}

// A parser must not see a file change under it. Other streams get their turn between the pieces.
void Session::CopySharedFile() {
  const std::size_t copied = cursor_ - job_->file.get();
  const std::size_t left = job_->file_bytes.size() - copied;
  cursor_ = std::copy_n(job_->shared.input + copied, std::min(left, kQuickFileBytes), cursor_);
  left > kQuickFileBytes ? Post(&Session::CopySharedFile) : EndChunk();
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
  job_->file_bytes.size() <= kQuickFileBytes ? Run(&Session::Probe) : Post(&Session::Probe);
}

void Session::Probe() {
  const std::optional<Format> format = recipe_.encoding.format;
  const codecs::ProbeOptions options{
      .keep_cmyk = !format || OutputOf(*format).cmyk,
      .check_page_count = [this](std::size_t count) { pipeline_.limits().CheckPages(count); }};
  const codecs::FileInfo& file = job_->file_info.emplace(codecs::Probe(job_->file_bytes, options));
  PlanJob(pipeline_, recipe_, file.pages.front(), *job_);
  Admit();
}

// A large image also borrows, and never touches, as much as its codecs will allocate. For the
// others the size of the pool bounds that.
std::size_t Session::WithCodecs(std::size_t bytes) const {
  return bytes <= pipeline_.stream_quota_bytes() ? bytes : bytes + CodecBytes(*job_);
}

void Session::Admit() {
  const std::size_t bytes = WorkingBytes(*job_);
  std::ignore = pipeline_.PixelBudget(WithCodecs(bytes));
  const std::size_t own_taps = recipe_.chain == stream_recipe_.chain ? 0 : TapBytes(*recipe_.chain);
  const std::size_t share =
      std::clamp(bytes + own_taps, quota_->capacity() / kMaxImagesInStream, quota_->capacity());
  Await(*quota_, share, [](Session& self, Lease quota) {
    self.job_->quota = std::move(quota);
    self.TakeHostMemory();
  });
}

void Session::TakeHostMemory() {
  const std::size_t bytes = WithCodecs(BytesIn(Place::kHost, *job_));
  if (bytes == 0) return TakeDeviceMemory();
  const auto with_memory = [](Session& self, Lease memory) {
    AssignMemory(Place::kHost, *self.job_, Allocated(std::move(memory)));
    self.TakeDeviceMemory();
  };
  Budget& pixels = pipeline_.PixelBudget(bytes);
  job_->pool = pipeline_.MemoryOf(pixels);
  if (auto memory = pixels.TryLend(bytes)) return with_memory(*this, std::move(*memory));
  if (auto memory = TryOverdraft(bytes)) return with_memory(*this, std::move(*memory));
  Await(pixels, bytes, with_memory);
}

void Session::TakeDeviceMemory() {
  const std::size_t bytes = BytesIn(Place::kDevice, *job_);
  if (bytes == 0) return Admitted();
  Await(job_->engine->codecs()->memory(), bytes, [](Session& self, Lease memory) {
    AssignMemory(Place::kDevice, *self.job_, std::move(memory));
    self.Admitted();
  });
}

void Session::Admitted() { job_->file_info ? Submit() : Receive(job_->input.data); }

void Session::Fail(const Status& status) {
  job_->report.status = status;
  job_->file.reset();
  job_->plan.reset();
  job_->stack.clear();
  job_->engine_load.reset();
  job_->host_memory.reset();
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

// Once a task has given the turn back, it must not touch the session or throw.
void Session::Run(const Task& task) {
  try {
    task(*this);
  } catch (const std::exception&) {
    if (job_ != nullptr) Fail(CurrentExceptionStatus());
  }
}

// What waits holds the session weakly, so that a stream's memory goes the moment that it does.
void Session::Post(Task task) {
  pipeline_.PostIntake([weak = weak_from_this(), task = std::move(task)] {
    if (const auto self = weak.lock()) self->Run(task);
  });
}

void Session::Await(Budget& budget, std::size_t bytes, Continuation next) {
  if (auto lease = budget.TryLend(bytes)) return next(*this, std::move(*lease));
  const auto granted = [weak = weak_from_this(), next = std::move(next)](Lease lease) {
    if (const auto self = weak.lock()) {
      self->Post([next, lease = std::move(lease)](Session& session) mutable {
        next(session, std::move(lease));
      });
    }
  };
  // On the thread that will also continue, so that the ticket is noted before that.
  Post([&budget, bytes, granted](Session& self) {
    self.awaited_ = &budget;
    self.ticket_ = budget.Request(bytes, granted);
  });
}

}  // namespace sluice::server
