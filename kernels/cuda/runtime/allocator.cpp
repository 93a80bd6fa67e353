#include "kernels/cuda/runtime/allocator.h"

#include <cstdint>

namespace sluice::cuda {
namespace {

// Enough for the usual batch and its intermediates.
constexpr std::uint64_t kRetainedBytes = std::uint64_t{512} << 20;

}  // namespace

PoolAllocator::PoolAllocator() {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = CurrentDevice();
  cudaMemPool_t pool = nullptr;
  Check(cudaMemPoolCreate(&pool, &properties), "creating a GPU memory pool");
  pool_.reset(pool);
  std::uint64_t retained = kRetainedBytes;
  Check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained),
        "sizing a GPU memory pool");
}

void* PoolAllocator::Allocate(std::size_t bytes, cudaStream_t stream) {
  void* memory = nullptr;
  Check(cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream), "allocating GPU memory");
  return memory;
}

void PoolAllocator::Free(void* memory, std::size_t /*bytes*/, cudaStream_t stream) noexcept {
  cudaFreeAsync(memory, stream);
}

}  // namespace sluice::cuda
