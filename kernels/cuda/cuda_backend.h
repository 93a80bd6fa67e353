#pragma once

#include <cstddef>
#include <memory>

#include "kernels/backend.h"

namespace sluice {

struct CudaOptions {
  int device = 0;
  // A lone image of twice this size or more overlaps its own copies, in strips.
  std::size_t strip_bytes = std::size_t{4} << 20;
};

// Both throw kDeviceFault, with the cause, where there is no usable GPU.
int CountCudaDevices();
std::unique_ptr<Backend> MakeCudaBackend(const CudaOptions& options = {});

std::unique_ptr<DeviceMemory> MakeCudaMemory(int device);

}  // namespace sluice
