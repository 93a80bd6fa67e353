#pragma once

#include <cstddef>

namespace sluice::cuda {

// All that the code relies on in a GPU and its driver. The defaults are a small desktop card's.
struct DeviceAttributes {
  int sm = 75;
  int multiprocessors = 14;
  std::size_t memory_bytes = std::size_t{4} << 30;
  std::size_t shared_bytes = 64 << 10;  // The most that a block can have.

  // Every copy leaves its direction to the driver, and kernels write small results to the host.
  bool unified_addressing = true;
  bool memory_pools = true;  // Virtual GPUs may lack them.
  bool registers_host_memory = true;
  // The device knows registered memory by its host address. Under WSL2 it does not.
  bool uses_host_pointers = true;
  bool watchdog = true;  // The driver ends a launch that lasts seconds, and the context with it.

  int texture_pitch_alignment = 32;
  int widest_texture = 65000;
  int tallest_texture = 65000;
  std::size_t longest_linear_texture = std::size_t{1} << 27;
};

// Of the GPU that this thread's calls go to. The driver is asked here and nowhere else.
const DeviceAttributes& CurrentAttributes();

}  // namespace sluice::cuda
