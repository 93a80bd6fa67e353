#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "kernels/cuda/runtime/runtime.h"

namespace sluice::cuda {

// Device memory in the order of a stream, as cudaMallocAsync and RMM's resources give it.
class Allocator {
 public:
  virtual ~Allocator() = default;

  // For work that is queued in `stream` from now on. Throws where there is no such memory.
  [[nodiscard]] virtual void* Allocate(std::size_t bytes, cudaStream_t stream) = 0;
  // The work that is queued in `stream` so far may still use the memory.
  virtual void Free(void* memory, std::size_t bytes, cudaStream_t stream) noexcept = 0;
};

// A pool on the current GPU that keeps what it gets back, so that the usual batch neither asks the
// driver for memory nor makes other streams wait. Its excess goes when a stream is waited for.
// Wait for the work in its streams before it ends, as the driver can crash otherwise.
class PoolAllocator final : public Allocator {
 public:
  PoolAllocator();

  [[nodiscard]] void* Allocate(std::size_t bytes, cudaStream_t stream) override;
  void Free(void* memory, std::size_t bytes, cudaStream_t stream) noexcept override;

 private:
  Owned<CUmemPoolHandle_st, cudaMemPoolDestroy> pool_;
};

}  // namespace sluice::cuda
