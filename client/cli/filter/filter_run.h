#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "client/cli/blocks/large_files.h"
#include "client/cli/console.h"
#include "client/cli/filter/chooser.h"
#include "client/cli/filter/committer.h"
#include "client/cli/filter/destination.h"
#include "client/cli/filter/settings.h"
#include "client/cli/filter/side_cars.h"
#include "client/cli/filter/throttle.h"
#include "client/cli/filter/warning_log.h"
#include "client/cli/report/statistics.h"
#include "client/cli/report/timings_file.h"
#include "client/cli/report/trace_file.h"
#include "sluice/client.h"

namespace sluice::cli {

// Moves the inputs through a job: some threads read files and submit them, others write results.
class FilterRun {
 public:
  // Makes the output folders. Throws where those, the timings, the trace or the preview may not be
  // written.
  FilterRun(const FilterCommand& command, const ServerLink& server, std::size_t enough_images,
            Job& job, Console& console);

  // Returns when the inputs are done, the server is lost, the disk is full, or the user interrupts.
  Statistics Run(const Capacity& capacity);

  void PrintWarningCounts() { warnings_.PrintCounts(); }
  // Puts the reports in their places, and returns the first failure that concerns no one image.
  [[nodiscard]] Status Finish();
  [[nodiscard]] bool disk_full() const { return disk_full_; }
  // Not ok if the run stopped early for want of a server.
  [[nodiscard]] const Status& server_status() const { return server_status_; }

 private:
  struct SentImage {
    std::vector<WorkItem> items;
    Duration read{};
    std::size_t bytes = 0;
  };

  void CountInputs(const std::stop_token& stop);
  void ReadInputs();
  void Submit(SentImage image);
  void WriteResults(Committer& committer);
  // `made` is as in BeginResult.
  void Write(const WorkItem& item, Result& result, std::optional<Duration> read,
             std::filesystem::path& made, Committer& committer);
  void FilterInBlocks(const WorkItem& item, Committer& committer);
  void NoteIfServerIsLost();
  void Skip(std::uint64_t Statistics::* count);
  void Record(const Outcome& outcome);

  const FilterCommand& command_;
  const std::uint64_t max_file_bytes_;
  Job& job_;
  Console& console_;
  WarningLog warnings_;
  std::atomic<bool> disk_full_ = false;
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<std::uint64_t> total_ = 0;

  Throttle throttle_;
  std::deque<Destination> destinations_;
  Chooser chooser_;
  SideCarCopier side_cars_;
  LargeFiles large_files_;

  std::mutex submitted_mutex_;
  std::uint64_t next_id_ = 0;
  std::unordered_map<std::uint64_t, SentImage> submitted_;

  std::mutex record_mutex_;
  Statistics statistics_;
  std::optional<TimingsFile> timings_;
  std::optional<TraceFile> trace_;
  Status server_status_;
  Status sync_status_;
};

}  // namespace sluice::cli
