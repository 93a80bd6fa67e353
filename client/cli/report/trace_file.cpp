#include "client/cli/report/trace_file.h"

#include <algorithm>
#include <format>
#include <iomanip>
#include <iterator>
#include <optional>
#include <sstream>

#include "client/cli/report/outcome.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

constexpr std::chrono::nanoseconds kTick{125};
constexpr double kTicksPerMicrosecond = 8;

// Viewers sort processes by number, and take a thread with its process's number for the main one.
constexpr int kCpuProcess = 1;
constexpr int kFirstGpuProcess = 2;
constexpr int kImagesProcess = 1000;
constexpr int kFirstThread = 2000;

// How many slices a row remembers. A batch's spans come again with each of its images, which may be
// far apart, and must be recognised so that they are written once.
constexpr std::size_t kRememberedBatches = 4096;
constexpr std::size_t kRememberedImages = 4;

std::string JsonString(std::string_view text) {
  std::ostringstream json;
  json << std::quoted(Printable(text));
  return std::move(json).str();
}

std::string ProcessName(int process) {
  if (process == kImagesProcess) return "Images";
  return process == kCpuProcess ? "CPU" : std::format("GPU {}", process - kFirstGpuProcess);
}

}  // namespace

bool TraceFile::Row::Holds(Interval time) const {
  const auto found = ends_by_start.find(time.start);
  return found != ends_by_start.end() && found->second == time.end;
}

bool TraceFile::Row::IsFreeDuring(Interval time) const {
  if (time.start < forgotten_until) return false;
  const auto later = ends_by_start.lower_bound(time.end);
  return later == ends_by_start.begin() || std::prev(later)->second <= time.start;
}

TraceFile::TraceFile(const std::filesystem::path& path) : file_("--trace", path) {
  file_.Append(R"({"displayTimeUnit":"ms","traceEvents":[)");
}

void TraceFile::Add(std::string_view image, const Report& report) {
  for (const Span& span : report.spans) {
    if (span.lane || span.device) AddBatchSpan(span, report.batch_size);
  }
  if (!report.spans.empty()) AddImage(image, report);
}

Status TraceFile::Finish() {
  file_.Append("\n]}\n");
  return file_.Finish();
}

TraceFile::Interval TraceFile::IntervalOf(const Span& span) {
  const Duration start = span.start.time_since_epoch();
  return {start / kTick, (start + span.duration) / kTick};
}

void TraceFile::AddBatchSpan(const Span& span, int batch_size) {
  const Interval time = IntervalOf(span);
  if (time.end <= time.start) return;
  const std::string stage = Name(span.stage);
  const int lane = IsLaneStage(span.stage) ? span.lane.value_or(0) : -1;
  const Track track{.process = span.device ? kFirstGpuProcess + *span.device : kCpuProcess,
                    .order = (lane + 1) * 10 + static_cast<int>(span.stage),
                    .name = lane < 0 ? stage : std::format("lane {} {}", lane, stage)};
  if (std::ranges::any_of(rows_[track], [&](const Row& row) { return row.Holds(time); })) return;
  WriteSlice(track.process, AssignRow(track, time, kRememberedBatches), stage, time,
             lane < 0 ? "" : std::format(R"("batch_size":{})", batch_size));
}

// Writes an image's stages. Its whole time in a lane is one slice, since the upload, kernel and
// download of a large image's strips overlap.
void TraceFile::AddImage(std::string_view image, const Report& report) {
  std::vector<std::pair<std::string, Interval>> stages;
  std::optional<Interval> in_lane;
  Interval whole = IntervalOf(report.spans.front());
  const auto hull = [](Interval a, Interval b) {
    return Interval{std::min(a.start, b.start), std::max(a.end, b.end)};
  };
  for (const Span& span : report.spans) {
    const Interval time = IntervalOf(span);
    whole = hull(whole, time);
    if (IsLaneStage(span.stage)) {
      in_lane = hull(in_lane.value_or(time), time);
    } else {
      stages.emplace_back(Name(span.stage), time);
    }
  }
  if (whole.end <= whole.start) return;
  if (in_lane) stages.emplace_back("lane", *in_lane);
  std::ranges::stable_sort(stages, {}, [](const auto& stage) { return stage.second.start; });

  const int thread = AssignRow({kImagesProcess, 0, "images"}, whole, kRememberedImages);
  WriteSlice(kImagesProcess, thread, "image", whole,
             std::format(R"("name":{},"status":"{}")", JsonString(image),
                         report.status.ok() ? "ok" : Name(report.status.reason)));
  std::int64_t reached = whole.start;
  for (auto& [name, time] : stages) {
    time.start = std::max(time.start, reached);  // The GPU's clock is not quite the host's.
    if (time.end <= time.start) continue;
    WriteSlice(kImagesProcess, thread, name, time);
    reached = time.end;
  }
}

int TraceFile::AssignRow(const Track& track, Interval time, std::size_t remembered) {
  std::vector<Row>& rows = rows_[track];
  auto row = std::ranges::find_if(rows, [&](const Row& one) { return one.IsFreeDuring(time); });
  if (row == rows.end()) {
    row = rows.insert(row, {.thread = kFirstThread + threads_++});
    NameRow(track, row->thread, rows.size() - 1);
  }
  row->ends_by_start.emplace(time.start, time.end);
  if (row->ends_by_start.size() > remembered) {
    row->forgotten_until = row->ends_by_start.extract(row->ends_by_start.begin()).mapped();
  }
  return row->thread;
}

void TraceFile::NameRow(const Track& track, int thread, std::size_t index) {
  const auto describe = [&](std::string_view what, const std::string& argument) {
    WriteEvent(std::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{}","args":{{{}}}}})",
                           track.process, thread, what, argument));
  };
  const auto name = [](const std::string& text) { return R"("name":)" + JsonString(text); };
  if (std::ranges::count(named_processes_, track.process) == 0) {
    named_processes_.push_back(track.process);
    describe("process_name", name(ProcessName(track.process)));
  }
  describe("thread_name",
           name(index == 0 ? track.name : std::format("{} ({})", track.name, index + 1)));
  describe("thread_sort_index", std::format(R"("sort_index":{})", track.order * 10'000 + index));
}

void TraceFile::WriteSlice(int process, int thread, std::string_view name, Interval time,
                           std::string_view arguments) {
  WriteEvent(std::format(
      R"({{"ph":"X","pid":{},"tid":{},"name":"{}","ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
      process, thread, name, time.start / kTicksPerMicrosecond,
      (time.end - time.start) / kTicksPerMicrosecond, arguments));
}

void TraceFile::WriteEvent(std::string_view event) {
  file_.Append(std::exchange(has_events_, true) ? ",\n" : "\n");
  file_.Append(event);
}

}  // namespace sluice::cli
