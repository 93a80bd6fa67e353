#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "client/cli/filter/destination.h"
#include "client/cli/filter/settings.h"
#include "client/cli/filter/warning_log.h"
#include "client/cli/report/outcome.h"
#include "client/cli/report/statistics.h"

namespace sluice::cli {

// An image to filter, and the path of one of its results.
struct WorkItem {
  std::filesystem::path input;
  std::filesystem::path output;
  bool named = false;
  std::vector<std::string> warnings;  // The client's own, which hold once the result is written.
  int index = 0;                      // Among FilterCommand::outputs.
  Strip strip{};
};

// Goes through a command's inputs, and decides what becomes of each. Thread-safe.
class Chooser {
 public:
  // Hears of each input that is no image, and of each result that is not to be made.
  struct Listener {
    std::function<void(std::uint64_t Statistics::* count)> skipped;
    std::function<void(const Outcome&)> failed;
  };

  Chooser(const FilterCommand& command, std::deque<Destination>& destinations, WarningLog& warnings,
          Listener listener);

  // The results to make of the next input. None at the end, after Stop, or once the user has
  // interrupted.
  std::vector<WorkItem> Next();
  void Stop() { stopped_ = true; }

  // The RecipeDigest of the item's result.
  [[nodiscard]] std::uint32_t DigestOf(const WorkItem& item) const {
    return recipe_digests_[item.index];
  }

 private:
  std::vector<WorkItem> NextItems();
  std::vector<WorkItem> ItemsFor(const WalkEntry& found);
  void PassOver(const WalkEntry& found);
  void WarnOfSideCars(const WorkItem& item);
  bool IsWanted(WorkItem& item);
  bool KeepsExisting(WorkItem& item);
  void FailWithCurrentException(const WorkItem& item) const;

  const FilterCommand& command_;
  std::deque<Destination>& destinations_;
  WarningLog& warnings_;
  const Listener listener_;
  std::vector<std::uint32_t> recipe_digests_;
  std::atomic<bool> stopped_ = false;

  // This also guards claims on the destination, so that the first input found gets a name.
  std::mutex walk_mutex_;
  Walk walk_;
  std::vector<std::string> unmatched_;  // Of --include, so far.
};

}  // namespace sluice::cli
