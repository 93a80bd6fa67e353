#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "kernels/backend.h"

namespace sluice::cuda {

// `busy_lanes` counts those of the GPU that are at work, and must outlive the lane.
std::unique_ptr<Lane> MakeLane(const CudaOptions& options, std::atomic<int>& busy_lanes);

}  // namespace sluice::cuda
