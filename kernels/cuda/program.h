#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/backend.h"
#include "kernels/cuda/batch.h"
#include "kernels/cuda/placement.h"

namespace sluice::cuda {

// A batch's launches, prepared. It borrows the batch, and is good until the workspace is released.
class Program {
 public:
  Program(const Placement& placement, Workspace& workspace);

  // Only queues work, in the workspace's stream.
  void Run() const;

  // The implementations, and the images that a named `fft` had to refuse. Call it after Run.
  [[nodiscard]] BatchOutcome Outcome() const;

 private:
  using Images = std::vector<std::byte*>;

  // Prepares the first of `passes`, and any that fuse with it. Returns how many.
  std::size_t PrepareNext(std::span<PassBatch> passes, Workspace& workspace);
  void AddSpoiledFlags(PassBatch& pass, Workspace& workspace);
  void Connect(PassBatch& first, PassBatch& last, bool ends_plan, Workspace& workspace);

  std::span<const Work> batch_;
  const Plan& plan_;
  cudaStream_t stream_;
  Images inputs_;
  Images outputs_;
  Images latest_;  // What the passes prepared so far leave.
  Images spare_;
  int* spoiled_ = nullptr;  // A flag for each image, once a transform needs them.
  std::vector<Launch> launches_;
  std::vector<std::string> implementations_;
};

}  // namespace sluice::cuda
