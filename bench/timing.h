#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/workload.h"
#include "kernels/cuda/runtime/runtime.h"

// Each of these warms up, gives the mean of `iterations` runs, and leaves the outputs on the host.
namespace sluice::bench {

struct Timing {
  double milliseconds = 0;
  std::vector<std::string> implementations;  // What ran each step.
};

// Of work that `queue` puts in `stream`, back to back, by CUDA events.
double TimeStream(cudaStream_t stream, int iterations, const std::function<void()>& queue);

// The kernels alone, with the images already on the GPU.
Timing TimeOnDevice(const Workload& workload, int iterations);

Timing TimeOnCpu(const Workload& workload, Backend& backend, int iterations);

// What the GPU is first compared with: four nested loops on one core, for one step on grey f32.
Timing TimeScalarLoop(const Workload& workload, int iterations);

// From pinned memory to pinned memory, through the server's batcher and lanes.
Timing TimeThroughPipeline(const Workload& workload, int lanes, int iterations);

}  // namespace sluice::bench
