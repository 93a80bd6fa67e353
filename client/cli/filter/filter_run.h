#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <unordered_map>

#include "client/cli/blocks/large_files.h"
#include "client/cli/console.h"
#include "client/cli/filter/chooser.h"
#include "client/cli/filter/run_log.h"
#include "client/cli/filter/settings.h"
#include "client/cli/filter/side_cars.h"
#include "client/cli/filter/tar_flow.h"
#include "client/cli/filter/throttle.h"
#include "client/cli/storage/inputs.h"
#include "client/cli/storage/sinks.h"
#include "sluice/client.h"

namespace sluice::cli {

// Moves the inputs through a job: some threads read them from their sources and submit them, and
// others hand the results to their sinks.
class FilterRun {
 public:
  // Makes the output folders. Throws where an output, the timings, the trace or the preview may not
  // be written.
  FilterRun(const FilterCommand& command, Inputs& inputs, const ServerLink& server,
            std::size_t enough_images, Job& job, Console& console);

  // Returns when the inputs are done, the server or a store is lost, the disk is full, or the user
  // interrupts.
  Statistics Run();

  void PrintWarningCounts() { log_.warnings().PrintCounts(); }
  // Puts the reports in their places, and returns the first failure that concerns no one image.
  [[nodiscard]] Status Finish();
  [[nodiscard]] bool disk_full() const { return disk_full_; }
  [[nodiscard]] bool store_lost() const { return store_lost_; }
  // Not ok if the run stopped early for want of a server.
  [[nodiscard]] const Status& server_status() const { return server_status_; }

 private:
  struct SentImage {
    Work work;
    Duration read{};
    std::size_t bytes = 0;
  };

  void RunThreads();
  void CountInputs(const std::stop_token& stop);
  void ReadInputs();
  void Submit(Work work, Loaded loaded);
  void WriteResults();
  void Write(const Work& work, const WorkItem& item, Result& result, std::optional<Duration> read);
  void FilterInBlocks(const WorkItem& item);
  std::vector<SideCarCopy> SideCarsFor(const WorkItem& item, Report& report) const;
  void NoteIfServerIsLost();
  // For a result that will not be written.
  void Fail(const WorkItem& item, const Outcome& outcome);
  void Record(const Outcome& outcome);

  const FilterCommand& command_;
  Inputs& inputs_;
  const std::uint64_t max_file_bytes_;
  Job& job_;
  Console& console_;
  RunLog log_;
  std::atomic<bool> disk_full_ = false;
  std::atomic<bool> store_lost_ = false;

  Throttle throttle_;
  Sinks sinks_;
  Chooser chooser_;
  TarFlow tars_;
  SideCarCopier side_cars_;
  LargeFiles large_files_;

  std::mutex packing_mutex_;  // Keeps the inputs' order in a tar of all results.

  std::mutex mutex_;
  std::uint64_t next_id_ = 0;
  std::unordered_map<std::uint64_t, SentImage> submitted_;
  Status server_status_;
  Status sinks_status_;
};

}  // namespace sluice::cli
