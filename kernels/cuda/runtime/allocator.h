#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "kernels/cuda/runtime/attributes.h"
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
  explicit PoolAllocator(const DeviceAttributes& device = CurrentAttributes());
  PoolAllocator(const DeviceAttributes& device, std::size_t retained_bytes);

  [[nodiscard]] void* Allocate(std::size_t bytes, cudaStream_t stream) override {
    return pool_->Allocate(bytes, stream);
  }
  void Free(void* memory, std::size_t bytes, cudaStream_t stream) noexcept override {
    pool_->Free(memory, bytes, stream);
  }

 private:
  std::unique_ptr<Allocator> pool_;  // The driver's where the device has pools, or else our own.
};

}  // namespace sluice::cuda
