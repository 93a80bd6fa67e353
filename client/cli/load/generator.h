#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <unordered_map>
#include <vector>

#include "client/cli/load/figures.h"
#include "client/cli/load/verifier.h"
#include "client/cli/load/workload.h"
#include "client/cli/report/trace_file.h"
#include "sluice/client.h"

namespace sluice::cli {

// Sends images through a job, one level of load at a time, and times them. The job's bounds must
// allow the largest concurrency. The destructor cancels the job.
class LoadGenerator {
 public:
  // `verifier` and `trace` may be null.
  LoadGenerator(Job& job, std::span<const TestImage> images, const Schedule& schedule,
                Verifier* verifier, TraceFile* trace);
  ~LoadGenerator();

  Figures Run(const Level& level);

  // Why the run must stop: not ok once the server is lost or silent, or the user interrupts. No
  // level can follow that.
  [[nodiscard]] Status ending();

 private:
  void SendAtRate(double rate, Clock::time_point begin);
  void AwaitLastResult();
  void ReceiveResults();
  bool Send(std::uint64_t id);

  // Call these with mutex_ held.
  bool Admit(Clock::time_point due);
  std::uint64_t Enter(Clock::time_point due);
  void Record(Result& result, Clock::time_point due, Clock::time_point now);
  void GiveUp(const char* status, Clock::time_point due);
  void End(Status cause);

  Job& job_;
  const std::span<const TestImage> images_;
  const Schedule schedule_;
  const Duration timeout_;
  Verifier* const verifier_;
  TraceFile* const trace_;

  std::mutex mutex_;
  std::condition_variable changed_;  // The level is over, or the run has ended.
  Figures figures_;
  Clock::time_point start_;  // The end of the warm-up.
  std::uint64_t admitted_ = 0;
  bool sending_ = false;
  std::uint64_t next_id_ = 0;
  std::unordered_map<std::uint64_t, Clock::time_point> due_by_id_;
  std::size_t unrecorded_ = 0;
  Clock::time_point silent_since_;
  Status ending_;
  Clock::time_point ended_at_;

  std::vector<std::jthread> receivers_;
};

}  // namespace sluice::cli
