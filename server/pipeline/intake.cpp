#include "server/pipeline/intake.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <format>
#include <ranges>
#include <tuple>
#include <utility>

#include "codecs/planning/image_kind.h"
#include "common/base/advice.h"
#include "common/formats/typed_samples.h"
#include "server/pipeline/digit_warnings.h"
#include "server/pipeline/planning.h"
#include "server/pipeline/routing.h"
#include "server/pipeline/several_results.h"

namespace sluice::server {
namespace {

// An image up to this size is copied and examined on the caller's thread, which saves two wake-ups.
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

void Intake::Open(Recipe recipe, AnnouncedFiles files) {
  upload_ =
      std::make_unique<RecipeUpload>(pipeline_.references(), std::move(recipe), std::move(files));
  missing_ = upload_->missing_bytes();
  EndChunk();
}

void Intake::Begin(ImageHeader header) {
  TaskPtr first;
  for (const int index : std::views::reverse(header.results)) {
    auto task = std::make_unique<ImageTask>();
    task->request = {.stream = stream_, .index = index, .length = header.length};
    task->result.report.id = header.id;
    task->next = std::move(first);
    first = std::move(task);
  }
  recipes_ = stream_recipes_;
  task_ = std::move(first);
  missing_ = header.shared && header.shared->input_offset ? 0 : header.length;
  header_ = std::move(header);
  if (header_.status.ok() && (header_.recipe.steps || header_.recipe.options)) {
    Post(pipeline_.recipe_threads(), {&Intake::ListOwnRecipes});
  } else {
    Run({&Intake::Start});
  }
}

void Intake::Append(std::span<const std::byte> bytes) {
  missing_ -= bytes.size();
  if (upload_ != nullptr)
    upload_->Append({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  if (task_ == nullptr) return;
  std::memcpy(cursor_, bytes.data(), bytes.size());
  cursor_ += bytes.size();
}

void Intake::EndChunk() {
  if (upload_ != nullptr && missing_ == 0) {
    Post(pipeline_.recipe_threads(), {&Intake::ListRecipes});
  } else {
    Run({&Intake::Received});
  }
}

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
        unchecked_.clear();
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
  const DeviceBudgets* device = nullptr;
  for (const ImageTask* task = task_.get(); task != nullptr && device == nullptr;
       task = task->next.get()) {
    if (task->route.engine != nullptr) device = task->route.engine->budgets();
  }
  const bool has_all = admission_.Acquire(NeedsOf(*task_, pipeline_.budgets().stream_quota_bytes()),
                                          device, Later({&Intake::Collect}));
  return {has_all ? &Intake::Collect : nullptr};
}

void Intake::Lose() noexcept {
  if (const auto listener = listener_.lock()) listener->OnLost();
}

Intake::Next Intake::ListRecipes() {
  Recipe recipe = std::move(*std::exchange(upload_, nullptr)).Finish();
  stream_recipes_.resize(1 + recipe.also.size());
  for (int index = 0; ExtraResult& extra : recipe.also) {
    unchecked_[++index] = RecipeOf(std::move(extra), recipe.options);
  }
  unchecked_[0] = std::move(recipe);
  return {&Intake::CheckRecipe};
}

// An image's own options hold for all its results, and its own steps for the recipe's own.
Intake::Next Intake::ListOwnRecipes() {
  RecipeOverride& parts = header_.recipe;
  for (const int index : header_.results) {
    const Chain& chain = *recipes_[index].chain;
    const Encoding& encoding = recipes_[index].encoding;
    if (index == 0) {
      unchecked_[0] = {std::move(parts.steps).value_or(chain.steps()),
                       parts.options.value_or(chain.options()), parts.encoding.value_or(encoding)};
    } else if (parts.options) {
      unchecked_[index] = RecipeOf(
          {chain.steps(), encoding, chain.options().output_type, chain.options().keep_type},
          *parts.options);
    }
  }
  return {unchecked_.empty() ? &Intake::Start : &Intake::CheckRecipe};
}

// One of the stream's recipes, or of an image's own.
Intake::Next Intake::CheckRecipe() {
  auto& [index, recipe] = *unchecked_.begin();
  std::vector<CheckedRecipe>& checked = task_ != nullptr ? recipes_ : stream_recipes_;
  try {
    if (!check_) {
      check_.emplace(pipeline_, std::move(recipe),
                     task_ != nullptr ? RecipeCheck::Owner::kImage : RecipeCheck::Owner::kStream,
                     checked);
    }
    if (!check_->Advance()) return Post(pipeline_.recipe_threads(), {&Intake::CheckRecipe});
    checked[index] = std::move(*check_).Finish();
  } catch (const Error& error) {
    if (index == 0) throw;
    throw Error(WithContext(std::format("extra result {}", index), error.status()));
  }
  check_.reset();
  for (ImageTask* task = task_.get(); task != nullptr; task = task->next.get()) {
    if (task->request.index == index) task->request.own_chain_bytes = checked[index].chain_bytes;
  }
  unchecked_.erase(unchecked_.begin());
  if (!unchecked_.empty()) return Post(pipeline_.recipe_threads(), {&Intake::CheckRecipe});
  return {task_ != nullptr ? &Intake::Start : &Intake::Opened};
}

Intake::Next Intake::Opened() {
  if (const auto listener = listener_.lock()) listener->OnOpened(opening_);
  return {opening_.ok() ? &Intake::GiveTurnBack : nullptr};
}

Intake::Next Intake::Start() {
  if (!header_.status.ok()) throw Error(header_.status);
  if (header_.shared) task_->request.shared = CheckPlaces(*header_.shared, header_.length);
  if (CheckedRecipe& own = recipes_.front(); header_.recipe.encoding && task_->request.index == 0) {
    own.encoding = *header_.recipe.encoding;
    CheckEncoding(own.encoding, own.chain->options());
  }
  if (header_.block && !header_.raw) throw Error(Reason::kBadRequest, "a block must be raw pixels");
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
  return PlanEach([&](const CheckedRecipe& recipe, ImageTask& task) {
    if (header_.block) {
      PlanBlock(pipeline_.limits(), recipe, *header_.block, page.shape, task);
    } else {
      PlanTask(pipeline_.limits(), recipe, {{page, {0}}}, task);
    }
    if (header_.length == page.shape.bytes()) return;
    throw Error(Reason::kBadRequest, std::format("the raw shape takes {} bytes, but {} are sent",
                                                 page.shape.bytes(), header_.length));
  });
}

Intake::Next Intake::PlanEach(const std::function<void(const CheckedRecipe&, ImageTask&)>& plan) {
  const Request& first = task_->request;
  for (ImageTask* task = task_->next.get(); task != nullptr; task = task->next.get()) {
    task->request.file = first.file;
    task->request.shared = {.region = first.shared.region, .input = first.shared.input};
  }
  for (ImageTask* task = task_.get(); task != nullptr; task = task->next.get()) {
    try {
      plan(recipes_[task->request.index], *task);
    } catch (const Error& error) {
      task->result.report.status = error.status();
    }
  }
  ArrangeResults(task_);
  return {task_->failed() ? &Intake::Fail : &Intake::RouteAndReserve};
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
  if (header_.raw && !IsWide(header_.raw->type)) return {&Intake::Submit};
  const Next reading{header_.raw ? &Intake::CheckDigits : &Intake::Probe};
  return header_.length <= kQuickFileBytes ? reading : Post(pipeline_.intake_threads(), reading);
}

Intake::Next Intake::CheckDigits() {
  WarnOfLostDigits(*task_);
  return {&Intake::Submit};
}

Intake::Next Intake::Probe() {
  return PlanEach([this](const CheckedRecipe& recipe, ImageTask& task) {
    codecs::ProbeOptions options = codecs::ProbeOptionsFor(*recipe.chain, recipe.encoding.format);
    options.check_page_count = [this](std::size_t count) { pipeline_.limits().CheckPages(count); };
    Request& request = task.request;
    PlanTask(pipeline_.limits(), recipe,
             codecs::UnitsOf(request.file_info.emplace(codecs::Probe(request.file, options))),
             task);
  });
}

Intake::Next Intake::RouteAndReserve() {
  if (pipeline_.engines().Defers(*task_, Later({&Intake::RouteAndReserve}))) return {};
  while (!RouteResults(pipeline_, *task_)) {
    ArrangeResults(task_);
    if (task_->failed()) return {&Intake::Fail};
  }
  return Reserve({header_.raw ? &Intake::ReceivePixels : &Intake::PlaceAndSubmit});
}

Intake::Next Intake::PlaceAndSubmit() {
  AssignBuffers(*task_);
  return {&Intake::Submit};
}

Intake::Next Intake::Fail() {
  FailAlike(*task_);
  task_->reservation = {};
  return Reserve({&Intake::Submit});
}

// An idle stream must not keep its last image's region or chain.
Intake::Next Intake::Submit() {
  header_ = {};
  recipes_.clear();
  ShareReservation(*task_);
  for (ImageTask* task = task_.get(); task != nullptr; task = task->next.get())
    task->recipient = listener_;
  pipeline_.Submit(std::move(task_));
  return {&Intake::GiveTurnBack};
}

Intake::Next Intake::GiveTurnBack() {
  if (const auto listener = listener_.lock()) listener->OnReady();
  return {};
}

}  // namespace sluice::server
