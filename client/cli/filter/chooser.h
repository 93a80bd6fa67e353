#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/filter/destination.h"
#include "client/cli/filter/settings.h"
#include "client/cli/filter/warning_log.h"
#include "client/cli/report/outcome.h"
#include "client/cli/report/statistics.h"

namespace sluice::cli {

// An image to filter, and the path of its result.
struct WorkItem {
  std::filesystem::path input;
  std::filesystem::path output;
  bool named = false;
  std::vector<std::string> warnings;  // The client's own, which hold once the result is written.
};

// Goes through a command's inputs, and decides what becomes of each. Thread-safe.
class Chooser {
 public:
  // Hears of each input that is not to be filtered.
  struct Listener {
    std::function<void(std::uint64_t Statistics::* count)> skipped;
    std::function<void(const Outcome&)> failed;
  };

  Chooser(const FilterCommand& command, Destination& destination, WarningLog& warnings,
          Listener listener);

  // Nothing at the end, after Stop, or once the user has interrupted.
  std::optional<WorkItem> Next();
  void Stop() { stopped_ = true; }

 private:
  std::optional<WorkItem> NextItem();
  std::optional<WorkItem> ItemFor(const WalkEntry& found);
  void PassOver(const WalkEntry& found);
  bool IsWanted(WorkItem& item);
  bool KeepsExisting(WorkItem& item);
  void FailWithCurrentException(const std::filesystem::path& input) const;

  const FilterCommand& command_;
  Destination& destination_;
  WarningLog& warnings_;
  const Listener listener_;
  const std::uint32_t recipe_digest_;
  std::atomic<bool> stopped_ = false;

  // This also guards claims on the destination, so that the first input found gets a name.
  std::mutex walk_mutex_;
  Walk walk_;
  std::vector<std::string> unmatched_;  // Of --include, so far.
};

}  // namespace sluice::cli
