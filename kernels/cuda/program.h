#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/backend.h"
#include "kernels/cuda/batch.h"

namespace sluice::cuda {

// A batch with its place on the device, and its launches prepared. Each call only queues work in
// the workspace's stream. It borrows `batch`, and is good until the workspace is released.
class Program {
 public:
  Program(std::span<const Work> batch, Workspace& workspace);

  void Upload() const;
  void Run() const;
  void Download() const;

  // One for each step.
  [[nodiscard]] const std::vector<std::string>& implementations() const { return implementations_; }

 private:
  using Images = std::vector<std::byte*>;

  [[nodiscard]] PassBatch Describe(std::size_t pass, const Images& from, const Images& to) const;

  std::span<const Work> batch_;
  cudaStream_t stream_;
  Images inputs_;
  Images outputs_;
  std::vector<Launch> launches_;
  std::vector<std::string> implementations_;
};

}  // namespace sluice::cuda
