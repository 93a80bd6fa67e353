#pragma once

#include <span>
#include <vector>

#include "kernels/backend.h"
#include "kernels/cuda/runtime.h"

namespace sluice::cuda {

// Where a batch's images are on the device: in place, or in new memory of the workspace. It borrows
// `batch`, and is good until the workspace is released.
class Placement {
 public:
  Placement(std::span<const Work> batch, Workspace& workspace);

  [[nodiscard]] std::span<const Work> batch() const { return batch_; }
  [[nodiscard]] const std::vector<std::byte*>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<std::byte*>& outputs() const { return outputs_; }

  // Both queue the copies of the images that are on the host.
  void Upload(cudaStream_t stream) const;
  void Download(cudaStream_t stream) const;

 private:
  std::span<const Work> batch_;
  std::vector<std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
};

}  // namespace sluice::cuda
