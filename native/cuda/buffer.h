#pragma once

#include <cstddef>

#include "native/cuda/gpu.h"

namespace sluice::native {

// Device memory that is handed to a caller, who may use it in any stream, and may drop it while
// that work is still queued. It goes back to the pool at the next ReleaseDroppedBuffers.
class DeviceBuffer {
 public:
  // On the current GPU, for work in `stream`.
  DeviceBuffer(std::size_t bytes, cudaStream_t stream);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer();

  [[nodiscard]] int device() const { return gpu_.index(); }
  [[nodiscard]] void* data() const { return data_; }

 private:
  Gpu& gpu_;
  std::size_t bytes_;
  void* data_;
};

// This would spoil the capture of a graph in any stream. A buffer may be dropped during one, as by
// a garbage collector, so its destructor leaves the work to this. Thread-safe.
void ReleaseDroppedBuffers();

}  // namespace sluice::native
