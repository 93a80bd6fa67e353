#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include "client/cli/console.h"
#include "client/cli/filter/settings.h"
#include "client/cli/filter/warning_log.h"
#include "client/cli/report/statistics.h"
#include "client/cli/report/timings_file.h"
#include "client/cli/report/trace_file.h"

namespace sluice::cli {

// Tells the user and the reports what becomes of each input, and adds it up. It borrows both.
// Thread-safe.
class RunLog {
 public:
  RunLog(const FilterCommand& command, Console& console);

  // Throws where the timings or the trace cannot be written.
  void OpenReports();

  WarningLog& warnings() { return warnings_; }
  void Skip(std::uint64_t Statistics::* count);
  void Add(const Outcome& outcome);

  // Progress is counted in results, and a tar counts as one.
  void Expect(std::uint64_t results) { total_ += results; }
  void ShowProgress();

  // These two are for when nothing more is added. The second puts the reports in their places.
  [[nodiscard]] const Statistics& statistics() const { return statistics_; }
  [[nodiscard]] Status Finish();

 private:
  const FilterCommand& command_;
  Console& console_;
  WarningLog warnings_;
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<std::uint64_t> total_ = 0;

  std::mutex mutex_;
  Statistics statistics_;
  std::optional<TimingsFile> timings_;
  std::optional<TraceFile> trace_;
};

}  // namespace sluice::cli
