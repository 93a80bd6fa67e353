#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "codecs/codecs.h"
#include "common/filters/chain.h"
#include "kernels/work.h"
#include "native/arrangement.h"

namespace sluice::native {

// A file that has been probed and planned.
struct Image {
  std::span<const std::byte> file;
  std::shared_ptr<const Chain> chain;
  codecs::FileInfo info;  // Of one page.
  std::shared_ptr<const Plan> plan;
  Shape output;
  ImageView pixels;  // It has data once it is decoded.
  std::unique_ptr<std::byte[]> host_pixels;
  codecs::Metadata metadata;
  codecs::Warnings warnings;
};

// What a loader needs of the host or of a GPU, for one batch. It goes through that in groups, each
// with Decode, then any calls of Filter and Copy, and then EndGroup. For one thread.
class Worker {
 public:
  virtual ~Worker() = default;

  // For the batch itself. It may outlive the worker.
  [[nodiscard]] virtual std::shared_ptr<void> AllocateBatch(std::size_t bytes) = 0;
  // The part of a group that this image fills.
  [[nodiscard]] virtual double GroupShare(const Image& image) const = 0;

  // Decodes those that it is quicker at than the CPU's codecs. It leaves any bad file to them.
  virtual void Decode(std::span<Image* const> group) = 0;
  // Memory until EndGroup.
  [[nodiscard]] virtual std::byte* Allocate(std::size_t bytes) = 0;
  virtual void Filter(std::span<Work> batch) = 0;
  virtual void Copy(const ArrayCopy& copy) = 0;
  // Returns when all is done.
  virtual void EndGroup() = 0;
};

std::unique_ptr<Worker> MakeHostWorker();
// The GPU is the thread's current one while it lives.
std::unique_ptr<Worker> MakeDeviceWorker(int device);

}  // namespace sluice::native
