#include "client/cli/filter/filter_run.h"

#include <algorithm>
#include <format>
#include <future>
#include <memory>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/filter/result_stamp.h"
#include "client/cli/flag_names.h"
#include "client/cli/interrupts.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kProgressPeriod{100};

// Begins one result. `made` is the last folder that this thread created, which saves a system call
// for most results.
std::unique_ptr<AtomicFile> BeginResult(const fs::path& path, fs::path& made) {
  if (fs::path folder = path.parent_path(); folder != made) {
    std::error_code error;  // AtomicFile names the cause.
    fs::create_directories(folder, error);
    if (!error) made = std::move(folder);
  }
  return std::make_unique<AtomicFile>(path);
}

}  // namespace

FilterRun::FilterRun(const FilterCommand& command, const ServerLink& server,
                     std::size_t enough_images, Job& job, Console& console)
    : command_(command),
      max_file_bytes_(server.max_file_bytes()),
      job_(job),
      console_(console),
      warnings_(console, command.all_warnings),
      throttle_(enough_images),
      destinations_(DestinationsOf(command)),
      chooser_(command, destinations_, warnings_,
               {.skipped = [this](auto count) { Skip(count); },
                .failed = [this](const Outcome& outcome) { Record(outcome); }}),
      side_cars_(command),
      large_files_(command, server) {
  if (!command.timings.empty()) timings_.emplace(command.timings);
  if (!command.trace.empty()) trace_.emplace(command.trace);
}

Statistics FilterRun::Run(const Capacity& capacity) {
  std::set<fs::path> old_folders;
  for (const Destination& destination : destinations_) {
    old_folders.insert(destination.old_folder());
    const std::optional<fs::path> original = destination.FindUnreadOriginal();
    if (!original) continue;
    warnings_.Add(*original,
                  "left out the pictures in the output folder: it lies inside an input, and Sluice "
                  "has not marked this one as its own");
  }
  Committer committer(std::move(old_folders), capacity.writers,
                      [this](const Outcome& outcome) { Record(outcome); });
  std::jthread counter;
  if (console_.shows_progress()) {
    counter = std::jthread([this](const std::stop_token& stop) { CountInputs(stop); });
  }
  std::vector<std::future<void>> readers(capacity.readers);
  std::vector<std::future<void>> writers(capacity.writers);
  const auto cancel = [&] {
    job_.Cancel();
    throttle_.Disable();
  };
  const auto await = [&](std::vector<std::future<void>>& threads) {
    for (std::future<void>& thread : threads) {
      for (bool ended = false; !ended;) {
        if (Interrupted()) cancel();
        ended = thread.wait_for(kProgressPeriod) == std::future_status::ready;
        console_.ShowProgress(done_, std::max(done_.load(), total_.load()));
      }
      thread.get();
    }
  };
  try {
    for (auto& thread : readers) thread = std::async(std::launch::async, [this] { ReadInputs(); });
    for (auto& thread : writers)
      thread = std::async(std::launch::async, [&] { WriteResults(committer); });
    await(readers);
    job_.Close();
    await(writers);
  } catch (...) {
    cancel();  // Otherwise the threads would never end.
    throw;
  }
  for (const WorkItem& item : large_files_.TakeAll()) {
    if (!Interrupted() && !disk_full_ && server_status_.ok()) FilterInBlocks(item, committer);
  }
  sync_status_ = committer.Finish();
  console_.ShowProgress(done_, std::max(done_.load(), total_.load()));
  console_.HideProgress();
  return statistics_;
}

Status FilterRun::Finish() {
  const Status timings = timings_ ? timings_->Finish() : Status{};
  const Status trace = trace_ ? trace_->Finish() : Status{};
  if (!sync_status_.ok()) return sync_status_;
  return timings.ok() ? trace : timings;
}

// Counts the inputs for the progress bar. It has a walk of its own, as the readers' walk is only as
// far ahead as the job's bounds allow.
void FilterRun::CountInputs(const std::stop_token& stop) {
  Walk walk = command_.WalkInputs();
  while (!stop.stop_requested() && walk.Next()) total_ += destinations_.size();
}

void FilterRun::ReadInputs() {
  for (std::vector<WorkItem> items; !(items = chooser_.Next()).empty();)
    Submit({std::exchange(items, {})});
}

void FilterRun::Submit(SentImage image) {
  std::erase_if(image.items, [this](const WorkItem& item) { return large_files_.Keep(item); });
  if (image.items.empty()) return;
  Input input;
  const Clock::time_point start = Clock::now();
  try {
    input.bytes = command_.piped
                      ? *command_.piped
                      : ReadFile(image.items.front().input, max_file_bytes_,
                                 [this](std::size_t size) { return job_.Allocate(size); });
  } catch (const std::exception&) {
    for (const WorkItem& item : image.items) {
      Outcome outcome{.input = item.input, .result = item.output};
      outcome.FailWithCurrentException();
      if (outcome.report.status.reason != Reason::kTooLarge || !large_files_.KeepRefused(item))
        Record(outcome);
    }
    return;
  }
  image.read = Clock::now() - start;
  image.bytes = input.bytes.size();
  if (image.items.size() < destinations_.size()) {
    for (const WorkItem& item : image.items) input.results.push_back(item.index);
  }
  throttle_.Acquire(image.bytes);
  {
    const std::scoped_lock lock(submitted_mutex_);
    input.id = next_id_++;
    submitted_.emplace(input.id, std::move(image));
  }
  if (!job_.Submit(std::move(input))) chooser_.Stop();
}

void FilterRun::WriteResults(Committer& committer) {
  std::vector<fs::path> made(destinations_.size());
  while (std::optional<Result> result = job_.Next()) {
    std::unique_lock lock(submitted_mutex_);
    const SentImage image = std::move(submitted_.extract(result->report.id).mapped());
    lock.unlock();
    throttle_.Release(image.bytes);
    std::optional<Duration> read = image.read;
    for (const WorkItem& item : image.items) {
      Write(item, result->at(item.index), std::exchange(read, {}), made[item.index], committer);
    }
  }
}

void FilterRun::Write(const WorkItem& item, Result& result, std::optional<Duration> read,
                      fs::path& made, Committer& committer) {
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
                  .result = item.output};
  if (outcome.report.status.reason == Reason::kUnavailable) NoteIfServerIsLost();
  std::unique_ptr<AtomicFile> file;
  std::vector<std::unique_ptr<AtomicFile>> copies;
  if (outcome.report.status.ok()) {
    const Destination& destination = destinations_[item.index];
    const Clock::time_point start = Clock::now();
    try {
      if (destination.output().target == Target::kPipe) {
        WriteStandardOutput(result.bytes);
      } else {
        if (auto warning = destination.CheckIsNoOriginal(item.output, result.bytes)) {
          outcome.report.warnings.push_back(std::move(*warning));
        }
        file = BeginResult(item.output, made);
        WriteStamped(*file, result.bytes, chooser_.DigestOf(item));
        copies = side_cars_.Copy(item, *file, outcome.report);
      }
      outcome.write = Clock::now() - start;
      std::ranges::copy(item.warnings, std::back_inserter(outcome.report.warnings));
    } catch (const std::exception&) {
      outcome.FailWithCurrentException();
    }
  }
  result.bytes = {};  // Its shared memory need not wait for the disk.
  if (file && outcome.report.status.ok()) {
    committer.Add(std::move(file), std::move(outcome), std::move(copies));
  } else {
    Record(outcome);
  }
}

void FilterRun::FilterInBlocks(const WorkItem& item, Committer& committer) {
  Outcome outcome{.input = item.input, .result = item.output};
  try {
    const std::optional<std::string> warning =
        destinations_[item.index].CheckIsNoOriginal(item.output, {});
    fs::path made;
    std::unique_ptr<AtomicFile> file = BeginResult(item.output, made);
    Result result = large_files_.Filter(item, file, console_);
    outcome.report = std::move(result.report);
    outcome.shared = result.shared;
    Stamp(*file, chooser_.DigestOf(item));
    auto copies = side_cars_.Copy(item, *file, outcome.report);
    if (warning) outcome.report.warnings.push_back(*warning);
    std::ranges::copy(item.warnings, std::back_inserter(outcome.report.warnings));
    committer.Add(std::move(file), std::move(outcome), std::move(copies));
  } catch (const std::exception&) {
    if (Interrupted()) return;
    Outcome failure{.input = item.input, .result = item.output};
    failure.FailWithCurrentException();
    if (failure.report.status.reason == Reason::kUnavailable)
      server_status_ = failure.report.status;
    Record(failure);
  }
}

// Stops reading inputs once the server is lost, as the rest would only fail one by one.
void FilterRun::NoteIfServerIsLost() {
  Status connection = job_.connection();
  if (connection.ok()) return;
  chooser_.Stop();
  const std::scoped_lock lock(record_mutex_);
  server_status_ = std::move(connection);
}

void FilterRun::Skip(std::uint64_t Statistics::* count) {
  const std::scoped_lock lock(record_mutex_);
  ++(statistics_.*count);
  done_ += count == &Statistics::not_images ? destinations_.size() : 1;
}

void FilterRun::Record(const Outcome& outcome) {
  if (outcome.file_fault == FileFault::kDiskFull) {
    disk_full_ = true;
    chooser_.Stop();
  }
  std::string name = outcome.input;
  if (!command_.also.empty() && !outcome.result.empty()) name += " -> " + outcome.result.native();
  for (const std::string& warning : outcome.report.warnings) warnings_.Add(name, warning);
  if (!outcome.report.status.ok()) {
    console_.Say(std::format("{}: {}", name, FlagNames::OfFilter().Message(outcome.report.status)));
  }
  const std::scoped_lock lock(record_mutex_);
  statistics_.Add(outcome);
  if (timings_) timings_->Add(outcome);
  if (trace_) trace_->Add(outcome.input.native(), outcome.report);
  ++done_;
}

}  // namespace sluice::cli
