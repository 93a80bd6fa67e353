#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "client/cli/console.h"
#include "client/cli/filter/passed_over.h"
#include "client/cli/report/warning_counts.h"

namespace sluice::cli {

// Prints a run's first warnings of each kind as they come, and counts them all. Thread-safe.
class WarningLog {
 public:
  // With `show_all`, every file gets its line.
  WarningLog(Console& console, bool show_all) : console_(console), show_all_(show_all) {}

  void Add(const std::filesystem::path& file, std::string_view warning);
  void Add(const std::filesystem::path& file, const Omission& omission);

  void PrintCounts();

 private:
  struct Omitted {
    std::string_view advice;
    std::filesystem::path first;
    std::map<std::string, std::uint64_t> by_detail;
  };

  Console& console_;
  const bool show_all_;
  std::mutex mutex_;
  WarningCounts counts_;
  std::set<std::string> habits_;  // Each is about the chain, and is printed once.
  std::map<std::string_view, Omitted> omitted_;
};

}  // namespace sluice::cli
