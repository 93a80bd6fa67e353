#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/cli/report/report_file.h"
#include "sluice/report.h"

namespace sluice::cli {

// The server's timeline in Chrome's trace format, written as the run goes. Not thread-safe.
class TraceFile {
 public:
  // Throws where the file cannot be written.
  explicit TraceFile(const std::filesystem::path& path);

  void Add(std::string_view image, const Report& report);

  [[nodiscard]] Status Finish();

 private:
  // A span of time in eighths of a microsecond, which a viewer's floating point holds exactly.
  struct Interval {
    std::int64_t start = 0;
    std::int64_t end = 0;
  };

  // One row of a track, shown as a thread. Viewers drop slices that overlap on one thread, so what
  // overlaps goes on another row.
  struct Row {
    int thread = 0;
    // Only the latest slices, to bound memory.
    std::map<std::int64_t, std::int64_t> ends_by_start;
    std::int64_t forgotten_until = 0;

    [[nodiscard]] bool Holds(Interval time) const;
    [[nodiscard]] bool IsFreeDuring(Interval time) const;
  };

  struct Track {
    int process = 0;
    int order = 0;
    std::string name;

    auto operator<=>(const Track&) const = default;
  };

  static Interval IntervalOf(const Span& span);
  void AddBatchSpan(const Span& span, int batch_size);
  void AddImage(std::string_view image, const Report& report);
  int AssignRow(const Track& track, Interval time, std::size_t remembered);
  void NameRow(const Track& track, int thread, std::size_t index);
  void WriteSlice(int process, int thread, std::string_view name, Interval time,
                  std::string_view arguments = "");
  void WriteEvent(std::string_view event);

  ReportFile file_;
  std::map<Track, std::vector<Row>> rows_;
  std::vector<int> named_processes_;
  int threads_ = 0;
  bool has_events_ = false;
};

}  // namespace sluice::cli
