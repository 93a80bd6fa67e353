#include "server/pipeline/intake.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <format>
#include <tuple>
#include <utility>

#include "server/pipeline/image_kind.h"
#include "server/pipeline/planning.h"
#include "server/pipeline/routing.h"

namespace sluice::server {
namespace {

// A file up to this size is copied and probed on the caller's thread, which saves two wake-ups.
constexpr std::size_t kQuickFileBytes = kMiB;
// A few milliseconds' worth.
constexpr std::size_t kCopiedByOneCore = 16 * kMiB;

std::uint64_t NextStream() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

}  // namespace

Intake::Intake(Pipeline& pipeline, std::weak_ptr<Listener> listener)
    : pipeline_(pipeline),
      listener_(std::move(listener)),
      stream_(NextStream()),
      admission_(pipeline.budgets()) {}

void Intake::Open(Recipe recipe) {
  header_.recipe = {std::move(recipe.steps), std::move(recipe.options), recipe.encoding};
  Post(pipeline_.recipe_threads(), {&Intake::CheckRecipe});
}

void Intake::Begin(ImageHeader header) {
  task_ = std::make_unique<ImageTask>();
  task_->request = {.stream = stream_, .length = header.length};
  task_->result.report.id = header.id;
  missing_ = header.shared && header.shared->input_offset ? 0 : header.length;
  header_ = std::move(header);
  recipe_ = stream_recipe_;
  if (header_.status.ok() && (header_.recipe.steps || header_.recipe.options)) {
    Post(pipeline_.recipe_threads(), {&Intake::CheckRecipe});
  } else {
    Run({&Intake::Start});
  }
}

void Intake::Append(std::span<const std::byte> bytes) {
  missing_ -= bytes.size();
  if (task_ == nullptr) return;
  std::memcpy(cursor_, bytes.data(), bytes.size());
  cursor_ += bytes.size();
}

void Intake::EndChunk() { Run({&Intake::Received}); }

// A step that throws fails the image, or the recipe. Where that cannot be done, the stream is lost.
void Intake::Run(Next next) noexcept {
  try {
    while (next.step != nullptr && next.step != &Intake::GiveTurnBack) {
      try {
        next = (this->*next.step)();
      } catch (const std::exception&) {
        if (next.step == &Intake::Opened || next.step == &Intake::Submit) throw;
        if (task_ != nullptr && task_->failed()) throw;
        check_.reset();
        (task_ != nullptr ? task_->result.report.status : opening_) = CurrentExceptionStatus();
        next = {task_ != nullptr ? &Intake::Fail : &Intake::Opened};
      }
    }
    if (next.step != nullptr) GiveTurnBack();  // From then on, the caller may use the intake.
  } catch (const std::exception&) {
    Lose();
  }
}

// What waits holds the intake weakly, so that a stream's memory goes the moment that it does.
Intake::Next Intake::Post(ThreadPool& threads, Next next) {
  threads.Post([weak = weak_from_this(), next] {
    if (const auto self = weak.lock()) self->Run(next);
  });
  return {};
}

std::function<void()> Intake::Later(Next next) {
  return [weak = weak_from_this(), next] {
    const auto self = weak.lock();
    try {
      if (self != nullptr) self->Post(self->pipeline_.intake_threads(), next);
    } catch (const std::exception&) {
      self->Lose();
    }
  };
}

Intake::Next Intake::Reserve(Next then) {
  after_reserving_ = then;
  const Engine* engine = task_->route.engine;
  const bool has_all = admission_.Acquire(NeedsOf(*task_, pipeline_.budgets().stream_quota_bytes()),
                                          engine != nullptr ? engine->budgets() : nullptr,
                                          Later({&Intake::Collect}));
  return {has_all ? &Intake::Collect : nullptr};
}

void Intake::Lose() noexcept {
  if (const auto listener = listener_.lock()) listener->OnLost();
}

// The stream's recipe, or an image's own.
Intake::Next Intake::CheckRecipe() {
  if (!check_) {
    RecipeOverride& parts = header_.recipe;
    if (!parts.steps) parts.steps = stream_recipe_.chain->steps();
    if (!parts.options) parts.options = stream_recipe_.chain->options();
    check_.emplace(pipeline_,
                   Recipe{std::move(*parts.steps), std::move(*parts.options),
                          parts.encoding.value_or(stream_recipe_.encoding)},
                   task_ != nullptr ? RecipeCheck::Owner::kImage : RecipeCheck::Owner::kStream);
  }
  if (!check_->Advance()) return Post(pipeline_.recipe_threads(), {&Intake::CheckRecipe});
  (task_ != nullptr ? recipe_ : stream_recipe_) = std::move(*check_).Finish();
  check_.reset();
  if (task_ == nullptr) return {&Intake::Opened};
  task_->request.own_chain_bytes = recipe_.chain_bytes;
  return {&Intake::Start};
}

Intake::Next Intake::Opened() {
  if (const auto listener = listener_.lock()) listener->OnOpened(opening_);
  return {opening_.ok() ? &Intake::GiveTurnBack : nullptr};
}

Intake::Next Intake::Start() {
  if (!header_.status.ok()) throw Error(header_.status);
  if (header_.shared) task_->request.shared = CheckPlaces(*header_.shared, header_.length);
  recipe_.encoding = header_.recipe.encoding.value_or(recipe_.encoding);
  CheckEncoding(recipe_.encoding, recipe_.chain->options());
  if (!header_.raw) {
    pipeline_.limits().CheckFileBytes(header_.length);
    const std::byte* shared = task_->request.shared.input;
    if (shared == nullptr || pipeline_.copies_shared_files())
      return Reserve({&Intake::ReceiveFile});
    // A shared file takes none of the budget, but has the same limit.
    std::ignore = pipeline_.budgets().ForFile(header_.length);
    task_->request.file = {shared, header_.length};
    return {&Intake::Received};
  }
  const codecs::PageInfo page{*header_.raw, ChannelLayout::Usual(header_.raw->channels)};
  PlanTask(pipeline_.limits(), recipe_, {&page, 1}, *task_);
  if (header_.length != page.shape.bytes()) {
    throw Error(Reason::kBadRequest, std::format("the raw shape takes {} bytes, but {} are sent",
                                                 page.shape.bytes(), header_.length));
  }
  return {&Intake::RouteAndReserve};
}

Intake::Next Intake::Collect() {
  admission_.Collect(task_->reservation);
  return after_reserving_;
}

Intake::Next Intake::ReceiveFile() {
  task_->EndStage(Stage::kWait);
  cursor_ = task_->reservation.file.memory.get();
  task_->request.file = {cursor_, header_.length};
  if (task_->request.shared.input == nullptr) return {&Intake::Received};
  if (header_.length <= kQuickFileBytes) return {&Intake::CopySharedFile};
  return Post(pipeline_.intake_threads(), {&Intake::CopySharedFile});
}

// A parser must not see a file change under it. Other streams get their turn between the rounds.
Intake::Next Intake::CopySharedFile() {
  const Request& request = task_->request;
  const std::size_t copied = cursor_ - request.file.data();
  const std::size_t left = request.file.size() - copied;
  Cores& cores = pipeline_.cpu_codecs().cores();
  const std::size_t round = std::min(left, kCopiedByOneCore * (1 + cores.spare()));
  cores.ParallelFor(DivideUp(round, kCopiedByOneCore), [&](std::size_t piece) {
    const std::size_t start = piece * kCopiedByOneCore;
    std::memcpy(cursor_ + start, request.shared.input + copied + start,
                std::min(kCopiedByOneCore, round - start));
  });
  cursor_ += round;
  if (round < left) return Post(pipeline_.intake_threads(), {&Intake::CopySharedFile});
  task_->EndStage(Stage::kReceive);
  return {&Intake::Probe};
}

Intake::Next Intake::ReceivePixels() {
  task_->EndStage(Stage::kWait);
  AssignBuffers(*task_);
  cursor_ = task_->planes.front().input.data;
  task_->progress = Progress::kDecoded;
  return {&Intake::Received};
}

Intake::Next Intake::Received() {
  if (task_ == nullptr || missing_ > 0) return {&Intake::GiveTurnBack};
  task_->EndStage(Stage::kReceive);
  if (header_.raw) return {&Intake::Submit};
  if (header_.length <= kQuickFileBytes) return {&Intake::Probe};
  return Post(pipeline_.intake_threads(), {&Intake::Probe});
}

Intake::Next Intake::Probe() {
  codecs::ProbeOptions options = ProbeOptionsFor(recipe_);
  options.check_page_count = [this](std::size_t count) { pipeline_.limits().CheckPages(count); };
  Request& request = task_->request;
  PlanTask(pipeline_.limits(), recipe_,
           request.file_info.emplace(codecs::Probe(request.file, options)).pages, *task_);
  return {&Intake::RouteAndReserve};
}

Intake::Next Intake::RouteAndReserve() {
  if (pipeline_.engines().Defers(*task_, Later({&Intake::RouteAndReserve}))) return {};
  RouteTask(pipeline_, *task_);
  return Reserve({header_.raw ? &Intake::ReceivePixels : &Intake::PlaceAndSubmit});
}

Intake::Next Intake::PlaceAndSubmit() {
  AssignBuffers(*task_);
  return {&Intake::Submit};
}

// A failed image keeps nothing but its report while it waits to be sent.
Intake::Next Intake::Fail() {
  task_->request = {.stream = stream_};
  task_->planes.clear();
  task_->route = {};
  task_->reservation = {};
  return Reserve({&Intake::Submit});
}

// An idle stream must not keep its last image's region or chain.
Intake::Next Intake::Submit() {
  header_ = {};
  recipe_ = {};
  task_->recipient = listener_;
  pipeline_.Submit(std::move(task_));
  return {&Intake::GiveTurnBack};
}

Intake::Next Intake::GiveTurnBack() {
  if (const auto listener = listener_.lock()) listener->OnReady();
  return {};
}

}  // namespace sluice::server
