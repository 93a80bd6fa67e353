#pragma once

#include <map>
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
  // A value of the plan, for each image.
  struct Images {
    std::vector<Shape> shapes;
    std::vector<std::byte*> pixels;
  };

  // Prepares the first of `passes`, and any that fuse with it. Returns how many.
  std::size_t PrepareNext(std::span<PassBatch> passes, Workspace& workspace);
  void AddSpoiledFlags(PassBatch& pass, Workspace& workspace);
  Images Allocate(std::vector<Shape> shapes, Value reader, Workspace& workspace);
  void Connect(std::span<PassBatch> passes, Value first, Workspace& workspace);

  std::span<const Work> batch_;
  const Plan& plan_;
  cudaStream_t stream_;
  std::vector<std::byte*> outputs_;
  std::map<Value, Images> values_;
  int* spoiled_ = nullptr;  // A flag for each image, once a transform needs them.
  std::vector<Launch> launches_;
  std::vector<std::string> implementations_;  // For each step, of its first pass with a name.
};

}  // namespace sluice::cuda
