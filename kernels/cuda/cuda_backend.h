#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "kernels/backend.h"
#include "kernels/cuda/runtime/attributes.h"

namespace sluice {

struct CudaOptions {
  int device = 0;
  // A lone image of twice this size or more overlaps its own copies, in strips.
  std::size_t strip_bytes = std::size_t{4} << 20;
  std::optional<cuda::DeviceAttributes> attributes;  // Unset: what the driver says.
};

// Both throw kDeviceFault, with the cause, where there is no usable GPU.
int CountCudaDevices();
std::unique_ptr<Backend> MakeCudaBackend(const CudaOptions& options = {});

std::unique_ptr<DeviceMemory> MakeCudaMemory(int device);
std::unique_ptr<DeviceMarker> MakeCudaMarker(int device);

}  // namespace sluice
