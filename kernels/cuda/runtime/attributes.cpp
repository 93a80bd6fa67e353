#include "kernels/cuda/runtime/attributes.h"

#include <map>
#include <mutex>

#include "kernels/cuda/runtime/runtime.h"

namespace sluice::cuda {
namespace {

DeviceAttributes AskDriver() {
  const auto has = [](cudaDeviceAttr attribute) { return DeviceAttribute(attribute) != 0; };
  const auto size = [](cudaDeviceAttr attribute) {
    return static_cast<std::size_t>(DeviceAttribute(attribute));
  };
  std::size_t free = 0;
  std::size_t total = 0;
  Check(cudaMemGetInfo(&free, &total), "asking about the GPU's memory");
  return {
      .sm = 10 * DeviceAttribute(cudaDevAttrComputeCapabilityMajor) +
            DeviceAttribute(cudaDevAttrComputeCapabilityMinor),
      .multiprocessors = DeviceAttribute(cudaDevAttrMultiProcessorCount),
      .memory_bytes = total,
      .shared_bytes = size(cudaDevAttrMaxSharedMemoryPerBlockOptin),
      .unified_addressing = has(cudaDevAttrUnifiedAddressing) && has(cudaDevAttrCanMapHostMemory),
      .memory_pools = has(cudaDevAttrMemoryPoolsSupported),
      .registers_host_memory = has(cudaDevAttrHostRegisterSupported),
      .uses_host_pointers = has(cudaDevAttrCanUseHostPointerForRegisteredMem),
      .watchdog = has(cudaDevAttrKernelExecTimeout),
      .texture_pitch_alignment = DeviceAttribute(cudaDevAttrTexturePitchAlignment),
      .widest_texture = DeviceAttribute(cudaDevAttrMaxTexture2DLinearWidth),
      .tallest_texture = DeviceAttribute(cudaDevAttrMaxTexture2DLinearHeight),
      .longest_linear_texture = size(cudaDevAttrMaxTexture1DLinearWidth)};
}

}  // namespace

const DeviceAttributes& CurrentAttributes() {
  static std::mutex mutex;
  static std::map<int, DeviceAttributes> known;
  const int device = CurrentDevice();
  const std::scoped_lock lock(mutex);
  if (!known.contains(device)) known.emplace(device, AskDriver());
  return known.at(device);
}

}  // namespace sluice::cuda
