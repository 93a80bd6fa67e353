#include "client/cli/filter/filter_run.h"

#include <algorithm>
#include <format>
#include <future>
#include <thread>
#include <utility>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/flag_names.h"
#include "client/cli/interrupts.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kProgressPeriod{100};

// Writes one result. `made` is the last folder that this thread created, which saves a system call
// for most results.
void WriteResult(const fs::path& path, const Bytes& bytes, fs::path& made) {
  if (path == kPipeName) return WriteStandardOutput(bytes);
  if (fs::path folder = path.parent_path(); folder != made) {
    std::error_code error;  // AtomicFile names the cause.
    fs::create_directories(folder, error);
    if (!error) made = std::move(folder);
  }
  AtomicFile file(path);
  file.Write(bytes.pieces());
  file.Commit();
}

}  // namespace

FilterRun::FilterRun(const FilterCommand& command, std::uint64_t max_file_bytes,
                     std::size_t enough_images, Job& job, Console& console)
    : command_(command),
      max_file_bytes_(max_file_bytes),
      job_(job),
      console_(console),
      throttle_(enough_images),
      destination_(command),
      walk_(command.inputs, command.output) {
  const auto wanted = [&](std::string_view flag, const fs::path& path) {
    if (!path.empty() && destination_.HoldsInput(path)) {
      throw Error(Reason::kBadOption,
                  std::format("{} {} would overwrite an input", flag, path.string()));
    }
    return !path.empty();
  };
  CheckReportsDiffer({command.timings, command.trace, command.preview,
                      command.target == Target::kFile ? command.output : ""});
  if (!command.preview.empty()) destination_.CheckPreview();
  if (wanted("--timings", command.timings)) timings_.emplace(command.timings);
  if (wanted("--trace", command.trace)) trace_.emplace(command.trace);
}

Statistics FilterRun::Run(const Capacity& capacity) {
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
      thread = std::async(std::launch::async, [this] { WriteResults(); });
    await(readers);
    job_.Close();
    await(writers);
  } catch (...) {
    cancel();  // Otherwise the threads would never end.
    throw;
  }
  console_.HideProgress();
  return statistics_;
}

Status FilterRun::FinishReports() {
  const Status timings = timings_ ? timings_->Finish() : Status{};
  const Status trace = trace_ ? trace_->Finish() : Status{};
  return timings.ok() ? trace : timings;
}

// Counts the inputs for the progress bar. It has a walk of its own, as the readers' walk is only as
// far ahead as the job's bounds allow.
void FilterRun::CountInputs(const std::stop_token& stop) {
  Walk walk(command_.inputs, command_.output);
  while (!stop.stop_requested() && walk.Next()) ++total_;
}

void FilterRun::ReadInputs() {
  while (std::optional<WorkItem> item = NextItem()) {
    if (IsWanted(*item)) Submit(std::move(*item));
  }
}

std::optional<FilterRun::WorkItem> FilterRun::NextItem() {
  const std::scoped_lock lock(walk_mutex_);
  while (!stop_reading_ && !Interrupted()) {
    const std::optional<WalkEntry> found = walk_.Next();
    if (!found) break;
    if (std::optional<WorkItem> item = ItemFor(*found)) return item;
  }
  return std::nullopt;
}

// Returns nothing for an entry that is skipped or refused, and records it as such.
std::optional<FilterRun::WorkItem> FilterRun::ItemFor(const WalkEntry& found) {
  if (found.kind == WalkEntry::Kind::kUnreadableFolder) {
    const FileError error(FileFault::kUnreadable, "cannot read the folder: " + found.error);
    Record(
        {.input = found.path, .report = {.status = error.status()}, .file_fault = error.fault()});
    return std::nullopt;
  }
  if (!IsImage(found) || command_.left_out.contains(found.path)) {
    Skip(&Statistics::not_images);
    if (const std::optional<std::string> kind = ForeignPictureOf(found)) {
      const std::scoped_lock lock(record_mutex_);
      ++statistics_.foreign_pictures[*kind];
    }
    return std::nullopt;
  }
  try {
    return WorkItem{found.path, destination_.Claim(found)};
  } catch (const FileError&) {
    RecordCurrentException(found.path);
    return std::nullopt;
  }
}

// Whether the item's result may and should be written. This runs outside the walk's lock, as a look
// into the output folder waits for the threads that write there.
bool FilterRun::IsWanted(const WorkItem& item) {
  if (command_.target == Target::kPipe) return true;
  try {
    destination_.CheckReplaceable(item.output);
  } catch (const FileError&) {
    RecordCurrentException(item.input);
    return false;
  }
  std::error_code ignored;
  if (!command_.skip_existing || !fs::is_regular_file(item.output, ignored)) return true;
  Skip(&Statistics::existing);
  return false;
}

void FilterRun::Submit(WorkItem item) {
  Input input;
  const Clock::time_point start = Clock::now();
  try {
    input.bytes = command_.piped ? *command_.piped
                                 : ReadFile(item.input, max_file_bytes_, [this](std::size_t size) {
                                     return job_.Allocate(size);
                                   });
  } catch (const std::exception&) {
    RecordCurrentException(item.input);
    return;
  }
  item.read = Clock::now() - start;
  item.bytes = input.bytes.size();
  throttle_.Acquire(item.bytes);
  {
    const std::scoped_lock lock(submitted_mutex_);
    input.id = next_id_++;
    submitted_.emplace(input.id, std::move(item));
  }
  if (!job_.Submit(std::move(input))) stop_reading_ = true;
}

void FilterRun::WriteResults() {
  fs::path made;
  while (std::optional<Result> result = job_.Next()) {
    std::unique_lock lock(submitted_mutex_);
    const WorkItem item = std::move(submitted_.extract(result->report.id).mapped());
    lock.unlock();
    throttle_.Release(item.bytes);

    Outcome outcome{.input = item.input,
                    .report = std::move(result->report),
                    .read = item.read,
                    .shared = result->shared,
                    .server = std::move(result->server)};
    if (outcome.report.status.reason == Reason::kUnavailable) NoteIfServerIsLost();
    if (outcome.report.status.ok()) {
      const Clock::time_point start = Clock::now();
      try {
        WriteResult(item.output, result->bytes, made);
        outcome.write = Clock::now() - start;
      } catch (const std::exception&) {
        outcome.FailWithCurrentException();
        if (outcome.file_fault == FileFault::kDiskFull) stop_reading_ = disk_full_ = true;
      }
    }
    Record(outcome);
  }
}

// Stops reading inputs once the server is lost, as the rest would only fail one by one.
void FilterRun::NoteIfServerIsLost() {
  Status connection = job_.connection();
  if (connection.ok()) return;
  stop_reading_ = true;
  const std::scoped_lock lock(record_mutex_);
  server_status_ = std::move(connection);
}

void FilterRun::Skip(std::uint64_t Statistics::* count) {
  const std::scoped_lock lock(record_mutex_);
  ++(statistics_.*count);
  ++done_;
}

void FilterRun::RecordCurrentException(const fs::path& input) {
  Outcome outcome{.input = input};
  outcome.FailWithCurrentException();
  Record(outcome);
}

void FilterRun::Record(const Outcome& outcome) {
  for (const std::string& warning : outcome.report.warnings) {
    console_.Say(std::format("{}: warning: {}", outcome.input.native(), warning));
  }
  if (!outcome.report.status.ok()) {
    console_.Say(std::format("{}: {}", outcome.input.native(),
                             FlagNames::OfFilter().Message(outcome.report.status)));
  }
  const std::scoped_lock lock(record_mutex_);
  statistics_.Add(outcome);
  if (timings_) timings_->Add(outcome);
  if (trace_) trace_->Add(outcome.input.native(), outcome.report);
  ++done_;
}

}  // namespace sluice::cli
