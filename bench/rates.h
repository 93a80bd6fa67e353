#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

// What this GPU can do at best, measured now. Floors are worked out from these.
namespace sluice::bench {

struct DeviceRates {
  double copy_bytes_per_s = 0;  // Read plus written.
  double flop_per_s = 0;        // FP32, with two in a multiply-add.
};

struct LinkRates {
  double up_bytes_per_s = 0;
  double down_bytes_per_s = 0;
  double both_ways_bytes_per_s = 0;  // In each direction, while the other is busy too.
};

DeviceRates MeasureDevice();
LinkRates MeasureLink();

// Queues nothing but independent multiply-adds, and returns how many.
double QueueMultiplyAdds(float* sink, cudaStream_t stream);

}  // namespace sluice::bench
