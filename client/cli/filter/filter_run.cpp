#include "client/cli/filter/filter_run.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <format>
#include <future>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "client/cli/interrupts.h"

namespace sluice::cli {
namespace {

constexpr std::chrono::milliseconds kProgressPeriod{100};
// A writer that fetches a side-car from a bucket mostly waits.
constexpr int kWaitingWriters = 64;

// Whether the input counted as an image only until it was read, and is none.
bool TurnsOutNoImage(const Entry& input, const Bytes& bytes) {
  if (input.kind != Entry::Kind::kObject || HasImageExtension(input.path)) return false;
  return bytes.size() == 0 || FormatOfStart(AsText(bytes.pieces().front())) == nullptr;
}

// A local input is looked into before its result is named. Any other is taken at its word.
void WarnIfMisnamed(const WorkItem& item, Report& report) {
  const FormatInfo* named = FormatOfName(item.output);
  const FormatInfo& real = InfoOf(report.format);
  if (named == nullptr || named == &real || named == FormatOfName(item.input) ||
      item.input == kPipeName)
    return;
  report.warnings.push_back(
      std::format("a result's extension is wrong, as its input's was: {} is {}",
                  item.output.native(), real.title));
}

}  // namespace

FilterRun::FilterRun(const FilterCommand& command, Inputs& inputs, const ServerLink& server,
                     std::size_t enough_images, Job& job, Console& console)
    : command_(command),
      inputs_(inputs),
      max_file_bytes_(server.max_file_bytes()),
      job_(job),
      console_(console),
      log_(command, console),
      throttle_(enough_images),
      sinks_(command, inputs, [this](const Outcome& outcome) { Record(outcome); }),
      chooser_(command, inputs, sinks_, log_.warnings(),
               {.skipped = [this](auto count) { log_.Skip(count); },
                .failed = [this](const Outcome& outcome) { Record(outcome); },
                .unlisted =
                    [this](const Outcome& outcome) {
                      Record(outcome);
                      tars_.AbandonPacks(outcome);
                    }}),
      tars_(command, inputs, sinks_, chooser_, log_.warnings(),
            {.loaded = [this](Work work,
                              Loaded loaded) { Submit(std::move(work), std::move(loaded)); },
             .failed = [this](const Outcome& outcome) { Record(outcome); }}),
      side_cars_(command, inputs),
      large_files_(command, inputs, server) {
  log_.OpenReports();
}

Statistics FilterRun::Run() {
  for (std::size_t index = 0; index < sinks_.size(); ++index) {
    const std::optional<std::filesystem::path> original = sinks_[index].FindUnreadOriginal();
    if (!original) continue;
    log_.warnings().Add(
        *original,
        "left out the pictures in the output folder: it lies inside an input, and Sluice "
        "has not marked this one as its own");
  }
  // The sinks call back until they have finished, even where this throws.
  const absl::Cleanup finish = [this] { std::ignore = sinks_.Finish(); };
  RunThreads();
  for (const auto& [id, image] : std::exchange(submitted_, {})) {
    for (const WorkItem& item : image.work.items) {
      if (item.tar == nullptr) continue;
      item.tar->Abandon({.report = {.status = {Reason::kUnavailable, "interrupted"}}});
      item.tar->LeaveOut(item.place);
    }
  }
  for (const WorkItem& item : large_files_.TakeAll()) {
    if (!chooser_.stopped() && server_status_.ok()) FilterInBlocks(item);
  }
  sinks_status_ = sinks_.Finish();
  log_.ShowProgress();
  console_.HideProgress();
  return log_.statistics();
}

void FilterRun::RunThreads() {
  std::jthread counter;
  if (console_.shows_progress()) {
    counter = std::jthread([this](const std::stop_token& stop) { CountInputs(stop); });
  }
  std::vector<std::future<void>> readers(UsefulThreads());
  std::vector<std::future<void>> writers(
      command_.side_cars && command_.reads_buckets() ? kWaitingWriters : UsefulThreads());
  std::vector<std::future<void>> last_reads(1);
  const auto cancel = [&] {
    chooser_.Stop();
    job_.Cancel();
    throttle_.Disable();
  };
  const auto await = [&](std::vector<std::future<void>>& threads) {
    for (std::future<void>& thread : threads) {
      for (bool ended = false; !ended;) {
        if (Interrupted()) cancel();
        ended = thread.wait_for(kProgressPeriod) == std::future_status::ready;
        log_.ShowProgress();
      }
      thread.get();
    }
  };
  try {
    for (auto& thread : readers) thread = std::async(std::launch::async, [this] { ReadInputs(); });
    for (auto& thread : writers)
      thread = std::async(std::launch::async, [this] { WriteResults(); });
    await(readers);
    last_reads.front() = std::async(std::launch::async, [this] { inputs_.Finish(); });
    await(last_reads);
    tars_.Close();
    job_.Close();
    await(writers);
  } catch (...) {
    cancel();  // Otherwise the threads would never end.
    readers.clear();
    inputs_.Finish();
    throw;
  }
}

Status FilterRun::Finish() {
  const Status reports = log_.Finish();
  return sinks_status_.ok() ? reports : sinks_status_;
}

// For the progress bar. The readers are only as far ahead as the job's bounds allow.
void FilterRun::CountInputs(const std::stop_token& stop) {
  const Entries next = inputs_.OfOwnShard();
  while (!stop.stop_requested() && next()) log_.Expect(sinks_.size());
}

void FilterRun::ReadInputs() {
  const Allocator allocate = [this](std::size_t size) { return job_.Allocate(size); };
  for (;;) {
    std::unique_lock packing(packing_mutex_, std::defer_lock);
    if (command_.packs()) packing.lock();
    std::optional<Work> work = chooser_.Next();
    if (!work) return;
    if (work->input.kind == Entry::Kind::kTar) {
      tars_.Unpack(*work, max_file_bytes_, allocate);
      continue;
    }
    tars_.Place(*work);
    packing = {};
    std::erase_if(work->items, [this](const WorkItem& item) { return large_files_.Keep(item); });
    if (work->items.empty()) continue;
    const Entry input = work->input;
    inputs_.SourceOf(input.path)
        .Read(input, max_file_bytes_, allocate,
              [this, work = std::move(*work)](Loaded loaded) mutable {
                Submit(std::move(work), std::move(loaded));
              });
  }
}

void FilterRun::Submit(Work work, Loaded loaded) {
  try {
    if (loaded.failure) std::rethrow_exception(loaded.failure);
  } catch (const std::exception&) {
    for (const WorkItem& item : work.items) {
      Outcome outcome{.input = item.input, .result = item.output, .member = work.member};
      outcome.FailWithCurrentException();
      if (outcome.report.status.reason != Reason::kTooLarge || !large_files_.KeepRefused(item))
        Fail(item, outcome);
    }
    return;
  }
  if (TurnsOutNoImage(work.input, loaded.bytes)) {
    for (const WorkItem& item : work.items) {
      if (item.tar != nullptr) item.tar->LeaveOut(item.place);
    }
    return log_.Skip(&Statistics::not_images);
  }
  Input input{.bytes = std::move(loaded.bytes)};
  if (work.items.size() < sinks_.size()) {
    for (const WorkItem& item : work.items) input.results.push_back(item.index);
  }
  throttle_.Acquire(input.bytes.size());
  {
    const std::scoped_lock lock(mutex_);
    input.id = next_id_++;
    submitted_.emplace(input.id, SentImage{std::move(work), loaded.time, input.bytes.size()});
  }
  if (!job_.Submit(std::move(input))) chooser_.Stop();
}

void FilterRun::WriteResults() {
  while (std::optional<Result> result = job_.Next()) {
    std::unique_lock lock(mutex_);
    const SentImage image = std::move(submitted_.extract(result->report.id).mapped());
    lock.unlock();
    throttle_.Release(image.bytes);
    std::optional<Duration> read = image.read;
    for (const WorkItem& item : image.work.items)
      Write(image.work, item, result->at(item.index), std::exchange(read, {}));
  }
}

void FilterRun::Write(const Work& work, const WorkItem& item, Result& result,
                      std::optional<Duration> read) {
  if (result.report.status.reason == Reason::kTooLarge && large_files_.KeepRefused(item)) return;
  if (std::ranges::any_of(result.report.spans,
                          [](const Span& span) { return span.device.has_value(); })) {
    throttle_.Disable();
  }
  Outcome outcome{.input = item.input,
                  .report = std::move(result.report),
                  .read = read,
                  .shared = result.shared,
                  .server = std::move(result.server),
                  .result = item.output,
                  .member = work.member};
  if (outcome.report.status.reason == Reason::kUnavailable) NoteIfServerIsLost();
  if (!outcome.report.status.ok()) return Fail(item, outcome);
  try {
    WarnIfMisnamed(item, outcome.report);
    std::vector<SideCarCopy> side_cars;
    if (!work.member) side_cars = SideCarsFor(item, outcome.report);
    std::ranges::copy(item.warnings, std::back_inserter(outcome.report.warnings));
    Bytes bytes = std::exchange(result.bytes, {});
    if (item.tar == nullptr)
      return sinks_[item.index].Write(item, std::move(bytes), std::move(side_cars), outcome);
    const Clock::time_point start = Clock::now();
    item.tar->Put(item.place, std::move(bytes), std::move(side_cars));
    outcome.write = Clock::now() - start;
    Record(outcome);
  } catch (const std::exception&) {
    outcome.FailWithCurrentException();
    Fail(item, outcome);
  }
}

void FilterRun::FilterInBlocks(const WorkItem& item) {
  Sink& sink = sinks_[item.index];
  Outcome outcome{.input = item.input, .result = item.output};
  try {
    std::unique_ptr<AtomicFile> file = sink.Begin(item, outcome);
    Result result = large_files_.Filter(item, file, console_);
    std::ranges::copy(outcome.report.warnings, std::back_inserter(result.report.warnings));
    std::ranges::copy(item.warnings, std::back_inserter(result.report.warnings));
    outcome.report = std::move(result.report);
    outcome.shared = result.shared;
    sink.WriteBegun(item, std::move(file), SideCarsFor(item, outcome.report), outcome);
  } catch (const std::exception&) {
    if (Interrupted()) return;
    Outcome failure{.input = item.input, .result = item.output};
    failure.FailWithCurrentException();
    if (failure.report.status.reason == Reason::kUnavailable)
      server_status_ = failure.report.status;
    Record(failure);
  }
}

std::vector<SideCarCopy> FilterRun::SideCarsFor(const WorkItem& item, Report& report) const {
  if (!command_.side_cars) return {};
  return side_cars_.CopiesFor(item, command_.outputs()[item.index]->recipe.encoding.strip, report);
}

// Stops reading inputs once the server is lost, as the rest would only fail one by one.
void FilterRun::NoteIfServerIsLost() {
  Status connection = job_.connection();
  if (connection.ok()) return;
  chooser_.Stop();
  const std::scoped_lock lock(mutex_);
  server_status_ = std::move(connection);
}

void FilterRun::Fail(const WorkItem& item, const Outcome& outcome) {
  Record(outcome);
  if (item.tar == nullptr) return;
  // --skip-existing takes a tar for done, so it may lack only what would fail again.
  const Status& status = outcome.report.status;
  if (status.retryable() || status.reason == Reason::kInternal || outcome.file_fault)
    item.tar->Abandon(outcome);
  item.tar->LeaveOut(item.place);
}

void FilterRun::Record(const Outcome& outcome) {
  if (outcome.file_fault == FileFault::kDiskFull) disk_full_ = true;
  if (outcome.file_fault == FileFault::kStoreLost) store_lost_ = true;
  if (disk_full_ || store_lost_) chooser_.Stop();
  log_.Add(outcome);
}

}  // namespace sluice::cli
