#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "client/cli/console.h"
#include "common/blocks/block.h"
#include "sluice/client.h"

namespace sluice::cli {

// Some blocks on their way through a job. Threads call both functions, for the blocks in about
// their order.
struct BlockRound {
  std::uint64_t count = 0;
  int readers = 1;
  int writers = 1;
  std::function<Block(std::uint64_t index)> describe;
  // Fills the pixels that the block holds.
  std::function<void(std::uint64_t index, const Block& block, const ImageView& pixels)> read;
  // It may overwrite the pixels.
  std::function<void(std::uint64_t index, const Report& report, const ImageView& pixels)> take;

  // Returns when every block is taken, and shows progress meanwhile. Throws the first failure, or
  // kUnavailable on an interrupt, and has then cancelled the job. Says whether any block came back
  // through shared memory.
  bool Run(Job& job, Console& console) const;
};

}  // namespace sluice::cli
