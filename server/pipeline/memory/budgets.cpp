#include "server/pipeline/memory/budgets.h"

#include <algorithm>
#include <format>

#include "common/base/heap.h"

namespace sluice::server {
namespace {

constexpr std::size_t kLeastExtraBytes = 64 * kMiB;
// What a GPU's cuFFT, kernels' code and codecs' tables may come to take, outside any budget.
constexpr std::size_t kDeviceMarginBytes = 2048 * kMiB;
constexpr std::size_t kMostLaneOverdraftBytes = 64 * kMiB;  // Out of that margin.

std::shared_ptr<PinnedMemory> AllocatePool(std::size_t bytes) {
  const std::shared_ptr<std::byte[]> pages = AllocatePages(bytes);
  return std::make_shared<PinnedMemory>(std::shared_ptr<std::byte>(pages, pages.get()), bytes);
}

}  // namespace

HostBudgets::HostBudgets(std::size_t file_bytes, std::size_t pool_bytes, std::size_t large_bytes)
    : files(Budget::Heap(file_bytes, std::min(file_bytes, pool_bytes))),
      file_overdraft(Budget::Heap(pool_bytes / 8)),
      pool_memory(AllocatePool(pool_bytes)),
      pool(Budget::Pool({pool_memory, pool_memory->bytes().data()}, pool_bytes)),
      large(Budget::Heap(large_bytes)),
      pixel_overdraft(Budget::Heap(pool_bytes / 16)),
      extras(Budget::Quota(std::max(pool_bytes, kLeastExtraBytes))) {}

Budget& HostBudgets::ForFile(std::size_t bytes) const {
  if (bytes <= files->capacity()) return *files;
  RefuseBytes("the file has", static_cast<double>(bytes), files->capacity(), "--file-mib");
}

// An image that filled the pool would stop all others while it is decoded, filtered and sent.
Budget& HostBudgets::ForPixels(std::size_t bytes) const {
  if (bytes <= stream_quota_bytes()) return *pool;
  if (bytes <= large->capacity()) return *large;
  RefuseBytes("filtering this image takes", static_cast<double>(bytes), large->capacity(),
              "--large-mib");
}

Lease HostBudgets::CountExtra(std::size_t bytes, std::string_view what, std::size_t counted) const {
  if (bytes > extras->capacity()) {
    RefuseBytes(std::format("{} would take at least", what), static_cast<double>(bytes),
                extras->capacity(), "--pool-mib");
  }
  if (std::optional<Lease> lease = extras->TryLend(bytes - counted)) return std::move(*lease);
  throw Error(Reason::kOutOfMemory,
              std::format("there is no room for {} just now (--pool-mib)", what));
}

DeviceBudgets::DeviceBudgets(DeviceMemory& memory, std::size_t codec_bytes,
                             std::size_t lane_bytes) {
  std::size_t free = memory.FreeBytes();
  const std::size_t half = std::min(codec_bytes, free / 4) / 2;
  pixels = Budget::Pool(half > 0 ? memory.Allocate(half) : nullptr, half);
  scratch = Budget::Pool(half > 0 ? memory.Allocate(half) : nullptr, half);
  free -= 2 * half;
  lanes =
      Budget::Quota(lane_bytes > 0 ? lane_bytes : free - std::min(kDeviceMarginBytes, free / 3));
  lane_overdraft = Budget::Quota(std::min(kMostLaneOverdraftBytes, lanes->capacity() / 16));
}

}  // namespace sluice::server
