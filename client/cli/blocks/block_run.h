#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "client/cli/blocks/block_round.h"
#include "client/cli/blocks/block_size.h"
#include "client/cli/blocks/disk_store.h"

namespace sluice::cli {

// Filters one file in blocks. It borrows all that it is given.
class BlockRun {
 public:
  // Does all that can be done before the work, and throws for what can be known by then. `side` is
  // what --block says.
  BlockRun(LargeFile& large, const ServerRoom& room, std::optional<int> side, DiskStore& store);

  [[nodiscard]] const codecs::PieceWriter& writer() const { return *writer_; }
  // The job has the file's chain, and gives raw results. Throws as BlockRound::Run.
  // The result has no bytes, as those are in the store.
  Result Run(Job& job, Console& console);

 private:
  // A page, or a volume.
  struct Unit {
    Unit(std::shared_ptr<const Plan> plan, const Shape& whole, std::string profile)
        : blocks(std::move(plan), whole, std::move(profile)) {}

    [[nodiscard]] Rect PartAt(std::uint64_t index) const;

    Blocks blocks;
    std::vector<int> result_pages;  // For each slice of its result.
    // These are of the current round.
    BlockSize size;
    Rect goal;
    std::uint64_t first = 0;  // Its first block's place among those of all units.
    std::uint64_t left = 0;
    Tally tally;
  };

  std::vector<codecs::ResultPage> PlanResult();
  [[nodiscard]] BlockSize SizeFor(std::size_t unit) const;
  // For the units that measure, or if there are none for all. Returns whether it was the last.
  bool RunRound(Job& job, Console& console);
  void Read(std::size_t unit, const Block& block, const ImageView& pixels);
  void Measure(Unit& unit, const Rect& part, const ImageView& pixels);
  void Note(const Report& block);
  void WarnOfSeams(Job& job, Console& console);

  LargeFile& large_;
  const ServerRoom& room_;
  std::optional<int> side_;
  std::unique_ptr<codecs::PieceReader> reader_;
  std::unique_ptr<codecs::PieceWriter> writer_;
  std::deque<Unit> units_;
  std::mutex mutex_;
  Report report_;
  bool shared_ = false;
};

}  // namespace sluice::cli
