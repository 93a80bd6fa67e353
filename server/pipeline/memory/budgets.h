#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "kernels/backend.h"
#include "server/pipeline/limits.h"
#include "server/pipeline/memory/budget.h"
#include "server/pipeline/memory/pinned_memory.h"

// The budgets that all streams share. Both classes are thread-safe.
namespace sluice::server {

struct HostBudgets {
  HostBudgets(std::size_t file_bytes, std::size_t pool_bytes, std::size_t large_bytes);

  // The pixel memory that one stream may hold, unless it is all for one image.
  [[nodiscard]] std::size_t stream_quota_bytes() const { return pool->capacity() / 2; }

  // Both throw kTooLarge where waiting could never help.
  [[nodiscard]] Budget& ForFile(std::size_t bytes) const;
  [[nodiscard]] Budget& ForPixels(std::size_t bytes) const;

  // Counts what no header announces: a file's metadata, or a recipe's taps, of which `counted`
  // bytes have a lease already. It cannot wait, as the memory is taken by then. So it throws
  // kOutOfMemory, or kTooLarge where no later time would do.
  [[nodiscard]] Lease CountExtra(std::size_t bytes, std::string_view what,
                                 std::size_t counted = 0) const;

  std::shared_ptr<Budget> files;
  // For small files while `files` is full. Nobody waits for it. In `large`, a file would hold what
  // its own pixels may have to wait for.
  std::shared_ptr<Budget> file_overdraft;
  std::shared_ptr<PinnedMemory> pool_memory;
  std::shared_ptr<Budget> pool;
  std::shared_ptr<Budget> large;
  // For small images while `pool` is full and `large` cannot lend either. Nobody waits for it.
  std::shared_ptr<Budget> pixel_overdraft;
  std::shared_ptr<Budget> extras;
};

struct DeviceBudgets {
  // Takes up to `codec_bytes` of the GPU's memory now. With zero `lane_bytes`, the lanes get most
  // of what is then free.
  DeviceBudgets(DeviceMemory& memory, std::size_t codec_bytes, std::size_t lane_bytes);

  std::shared_ptr<Budget> pixels;   // That stay on the device between its codecs and its lanes.
  std::shared_ptr<Budget> scratch;  // Of its codecs, for one batch at a time.
  std::shared_ptr<Budget> lanes;    // Counts what the lanes allocate while they filter.
  std::shared_ptr<Budget> lane_overdraft;  // For small images while `lanes` is full.
};

}  // namespace sluice::server
