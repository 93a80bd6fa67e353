#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/pacer.h"
#include "kernels/cuda/runtime/timeline.h"
#include "kernels/cuda/target.h"

namespace sluice::cuda {

// What the lanes of one GPU share.
struct LaneCommons {
  explicit LaneCommons(const DeviceAttributes& attributes) : device(attributes) {}

  const DeviceAttributes device;
  PieceQueue pieces;
  std::atomic<int> busy_lanes = 0;
  // Uploads go one after another. Side by side they would all end late, and together.
  std::mutex uploads_mutex;
  Stream uploads;
  DeviceClock clock;
};

// About the most that a lane allocates for this image alone.
std::size_t LaneBytes(const Work& work, const CudaOptions& options, const Target& target);

// `commons` must outlive the lane.
std::unique_ptr<Lane> MakeLane(const CudaOptions& options, LaneCommons& commons);

}  // namespace sluice::cuda
