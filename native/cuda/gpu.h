#pragma once

#include <cuda.h>

#include <cstddef>

#include "kernels/cuda/runtime/allocator.h"

namespace sluice::native {

// What all pipelines and loaders share on one GPU, for the life of the process. Thread-safe.
class Gpu {
 public:
  static Gpu& Current();

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] const cuda::DeviceAttributes& attributes() const { return attributes_; }
  // For the images between passes, and for results.
  [[nodiscard]] cuda::Allocator& pool() { return pool_; }
  // Apart, so that the pool's blocks come back at the same addresses.
  [[nodiscard]] cuda::Allocator& table_pool() { return table_pool_; }
  // It never waits for a caller's work.
  [[nodiscard]] const cuda::Stream& uploads() const { return uploads_; }
  // Memory is given back here, as the stream that used it may have been destroyed.
  [[nodiscard]] cudaStream_t frees() const { return frees_.get(); }

  // Makes `frees` wait for what is queued so far, in any stream of this GPU.
  void OrderFreesAfterAllWork() const;

 private:
  Gpu();

  int index_;
  cuda::DeviceAttributes attributes_;
  cuda::PoolAllocator pool_;
  cuda::PoolAllocator table_pool_;
  cuda::Stream uploads_;
  cuda::Stream frees_;
  CUcontext context_ = nullptr;
};

// Makes a GPU the thread's current one while it lives. Throws kDeviceFault where that cannot be.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  CUcontext before_ = nullptr;
  decltype(cuCtxSetCurrent)* restore_ = nullptr;  // Null where there is nothing to put back.
};

// While it lives, the thread may allocate and wait in its own streams without spoiling the
// capture of a graph in another.
class BesideCapture {
 public:
  BesideCapture();
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture();

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// For destructors: calls `release` with that GPU current. It fails only where the GPU is lost, as
// in a forked child, and then there is nothing to release.
template <class Release>
void ReleaseOn(int device, const Release& release) noexcept try {
  const DeviceScope scope(device);
  const BesideCapture beside;
  release();
} catch (...) {  // NOLINT(bugprone-empty-catch): see above
}

}  // namespace sluice::native
