#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/filter/settings.h"
#include "client/cli/filter/warning_log.h"
#include "client/cli/filter/work.h"
#include "client/cli/report/outcome.h"
#include "client/cli/report/statistics.h"
#include "client/cli/storage/inputs.h"
#include "client/cli/storage/sinks.h"

namespace sluice::cli {

// Goes through a command's inputs, and decides what becomes of each. It borrows what it is given.
// Thread-safe.
class Chooser {
 public:
  // Hears of each input that is no image, and of each result that is not to be made.
  struct Listener {
    std::function<void(std::uint64_t Statistics::* count)> skipped;
    std::function<void(const Outcome&)> failed;
    std::function<void(const Outcome&)> unlisted;  // A folder, in place of `failed`.
  };

  // Throws kBadOption where a tar that is to hold all results may not be written.
  Chooser(const FilterCommand& command, Inputs& inputs, Sinks& sinks, WarningLog& warnings,
          Listener listener);

  // Nothing at the end, or once it has stopped.
  std::optional<Work> Next();
  void Stop() { stopped_ = true; }
  // Also where the user has interrupted.
  [[nodiscard]] bool stopped() const;

 private:
  std::optional<Work> NextClaimed();
  void WarnOfUnmatchedPatterns();
  std::vector<WorkItem> ItemsFor(const Entry& found);
  void PassOver(const Entry& found);
  void WarnOfSideCars(const Entry& found);
  bool IsWanted(WorkItem& item);
  bool IsMissing(WorkItem& item);
  void FailWithCurrentException(const Route& route) const;

  const FilterCommand& command_;
  const std::vector<const Output*> outputs_;
  Inputs& inputs_;
  Sinks& sinks_;
  WarningLog& warnings_;
  const Listener listener_;
  std::vector<bool> packed_already_;  // For each output.
  std::atomic<bool> stopped_ = false;

  // This also guards claims on the sinks, so that the first input found gets a name.
  std::mutex next_mutex_;
  const Entries next_;
  std::once_flag ended_;
};

}  // namespace sluice::cli
