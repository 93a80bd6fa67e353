#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/backend.h"
#include "kernels/cuda/batch.h"

namespace sluice::cuda {

// A batch with its place on the device, and its launches prepared. Upload, Run and Download only
// queue work in the workspace's stream. It borrows `batch`, and is good until the workspace is
// released.
class Program {
 public:
  Program(std::span<const Work> batch, Workspace& workspace);

  void Upload() const;
  void Run() const;
  void Download() const;

  // Where the results are on the device.
  [[nodiscard]] const std::vector<std::byte*>& outputs() const { return outputs_; }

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
