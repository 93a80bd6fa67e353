#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/runtime/workspace.h"
#include "kernels/work.h"

namespace sluice::cuda {

// Queues a copy of some of an image's pixels, unless it is cancelled. A copy with pageable memory
// blocks, so a long one is made in parts.
void CopyUnlessCancelled(const Work& work, std::byte* to, const std::byte* from, std::size_t bytes,
                         cudaStream_t stream);

// Whether the driver may be given this many copies in one call.
bool CopiesAsBatch(std::size_t count, cudaStream_t stream, const DeviceAttributes& device);

// A batch as kernels take it: on the device, aligned, and without padding. A view that is so stays
// where it is, and any other gets a copy in the workspace. It borrows both.
class Staging {
 public:
  Staging(std::span<const Work> batch, Workspace& workspace);

  // What the copies of one image take.
  static std::size_t Bytes(const Work& work);

  [[nodiscard]] std::span<const Work> staged() const { return staged_; }
  [[nodiscard]] bool copies_inputs() const;
  [[nodiscard]] bool copies_outputs() const;

  // Both only queue the copies. They leave out cancelled images, whose staged outputs may still
  // hold what the memory held before.
  void CopyInputs(cudaStream_t stream) const;
  void CopyOutputs(cudaStream_t stream) const;

 private:
  std::span<const Work> batch_;
  std::vector<Work> staged_;
  const DeviceAttributes& device_;
};

}  // namespace sluice::cuda
