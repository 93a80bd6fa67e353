#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "client/cli/blocks/block_size.h"
#include "client/cli/console.h"
#include "client/cli/files.h"
#include "client/cli/filter/work.h"
#include "client/cli/storage/inputs.h"

namespace sluice::cli {

// The inputs of a run that go in blocks. They wait until the others are done, and each then has the
// servers to itself. It borrows all that it is given. Thread-safe.
class LargeFiles {
 public:
  LargeFiles(const FilterCommand& command, Inputs& inputs, const ServerLink& server);

  // Keeps an item whose input should not be sent whole, and says whether it did.
  bool Keep(const WorkItem& item);
  // The same for one that was refused as too large.
  bool KeepRefused(const WorkItem& item);
  [[nodiscard]] std::vector<WorkItem> TakeAll() { return std::exchange(kept_, {}); }

  // Writes the item's result to `file`, which is given back. An object is first copied to TMPDIR.
  Result Filter(const WorkItem& item, std::unique_ptr<AtomicFile>& file, Console& console);

 private:
  [[nodiscard]] bool MayGoInBlocks(const WorkItem& item) const;
  // Whether the work can begin, if `wanted` says so of the file.
  bool KeepIf(const WorkItem& item, bool refused,
              const std::function<bool(const LargeFile&)>& wanted);
  [[nodiscard]] LargeFile Open(const WorkItem& item, const std::filesystem::path& path);

  const FilterCommand& command_;
  Inputs& inputs_;
  const ServerLink& server_;
  const ServerRoom room_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<const Chain>> chains_;  // For each output, once it is needed.
  std::vector<WorkItem> kept_;
};

}  // namespace sluice::cli
