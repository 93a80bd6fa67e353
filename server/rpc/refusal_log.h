#pragma once

#include <spdlog/spdlog.h>

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <utility>

#include "sluice/report.h"

namespace sluice::server {

// Warns of calls that the server refuses or ends. Any client can cause those at will, so only a few
// in each period get a line, and the rest are counted. Thread-safe.
class RefusalLog {
 public:
  ~RefusalLog() { LogCount(); }

  void Add(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    if (in_period_++ == 0) period_end_ = Clock::now() + kPeriod;
    if (in_period_ <= kLinesInPeriod) spdlog::warn("{}", line);
  }

  // Call this now and then. It ends a period that is over.
  void Tick() {
    const std::scoped_lock lock(mutex_);
    if (Clock::now() >= period_end_) LogCount();
  }

 private:
  static constexpr std::chrono::seconds kPeriod{10};
  static constexpr std::uint64_t kLinesInPeriod = 10;

  void LogCount() {
    if (const std::uint64_t calls = std::exchange(in_period_, 0); calls > kLinesInPeriod)
      spdlog::warn("refused or ended {} more calls", calls - kLinesInPeriod);
  }

  std::mutex mutex_;
  Clock::time_point period_end_;
  std::uint64_t in_period_ = 0;
};

}  // namespace sluice::server
