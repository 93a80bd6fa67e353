#include "kernels/cuda/runtime/allocator.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <mutex>
#include <new>
#include <utility>

#include "common/base/arithmetic.h"

namespace sluice::cuda {
namespace {

// Enough for the usual batch and its intermediates. A small card's lanes must leave most of it
// free.
std::size_t RetainedBytes(const DeviceAttributes& device) {
  return std::min(std::size_t{512} << 20, device.memory_bytes / 64);
}

class DriverPool final : public Allocator {
 public:
  explicit DriverPool(std::uint64_t retained_bytes) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = CurrentDevice();
    cudaMemPool_t pool = nullptr;
    Check(cudaMemPoolCreate(&pool, &properties), "creating a GPU memory pool");
    pool_.reset(pool);
    Check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained_bytes),
          "sizing a GPU memory pool");
  }

  void* Allocate(std::size_t bytes, cudaStream_t stream) override {
    void* memory = nullptr;
    Check(cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream), "allocating GPU memory");
    return memory;
  }

  void Free(void* memory, std::size_t /*bytes*/, cudaStream_t stream) noexcept override {
    cudaFreeAsync(memory, stream);
  }

 private:
  Owned<CUmemPoolHandle_st, cudaMemPoolDestroy> pool_;
};

// Keeps blocks from cudaMalloc. A block goes only to the stream that used it last, whose order
// makes that safe. Releasing one waits for the whole GPU, as cudaFree does.
class BlockCache final : public Allocator {
 public:
  explicit BlockCache(std::size_t retained_bytes) : most_bytes_(retained_bytes) {}

  void* Allocate(std::size_t bytes, cudaStream_t stream) override {
    const std::size_t size = BlockSize(bytes);
    const std::scoped_lock lock(mutex_);
    if (auto kept = blocks_.extract({stream, size})) {
      bytes_ -= size;
      return kept.mapped().release();
    }
    void* memory = nullptr;
    if (cudaMalloc(&memory, size) == cudaSuccess) return memory;
    cudaGetLastError();
    ReleaseAll();
    Check(cudaMalloc(&memory, size), "allocating GPU memory");
    return memory;
  }

  void Free(void* memory, std::size_t bytes, cudaStream_t stream) noexcept override {
    DeviceBlock block(memory);
    const std::size_t size = BlockSize(bytes);
    if (size > most_bytes_) return;
    const std::scoped_lock lock(mutex_);
    if (bytes_ + size > most_bytes_) ReleaseAll();
    try {
      blocks_.emplace(std::pair(stream, size), std::move(block));
      bytes_ += size;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the block is released
    }
  }

 private:
  using DeviceBlock = Owned<void, cudaFree>;

  // Few sizes, so that blocks fit again, with at most the driver's own 2 MiB of waste.
  static std::size_t BlockSize(std::size_t bytes) {
    return std::min(std::bit_ceil(bytes), RoundUp(bytes, std::size_t{2} << 20));
  }

  void ReleaseAll() {
    blocks_.clear();
    bytes_ = 0;
  }

  std::size_t most_bytes_;
  std::mutex mutex_;
  std::multimap<std::pair<cudaStream_t, std::size_t>, DeviceBlock> blocks_;
  std::size_t bytes_ = 0;
};

}  // namespace

PoolAllocator::PoolAllocator(const DeviceAttributes& device)
    : PoolAllocator(device, RetainedBytes(device)) {}

PoolAllocator::PoolAllocator(const DeviceAttributes& device, std::size_t retained_bytes) {
  if (device.memory_pools) {
    pool_ = std::make_unique<DriverPool>(retained_bytes);
  } else {
    pool_ = std::make_unique<BlockCache>(retained_bytes);
  }
}

}  // namespace sluice::cuda
