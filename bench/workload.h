#pragma once

#include <memory>
#include <vector>

#include "bench/reference/reference.h"
#include "bench/settings.h"
#include "common/plan/plan.h"
#include "kernels/backend.h"

namespace sluice::bench {

// The back end's own kind of host memory.
struct HostMemory {
  std::shared_ptr<std::byte[]> pages;
  std::shared_ptr<void> pin;
};

// Seeded noise.
struct Images {
  Images(const ImageSettings& settings, const Backend& backend);

  HostMemory memory;
  std::vector<ImageView> inputs;
  double pixels = 0;
  double bytes = 0;
};

// What a trial does to the images, and room for its results.
class Workload {
 public:
  // Throws where `backend` cannot run it.
  Workload(const Trial& trial, const Images& images, const Backend& backend);

  [[nodiscard]] const std::vector<Work>& batch() const { return batch_; }
  [[nodiscard]] const std::shared_ptr<const Plan>& plan(std::size_t image) const {
    return plans_[image % plans_.size()];
  }
  [[nodiscard]] std::vector<const Kernel*> kernels() const;

  // Of all images, by the direct method. A sample takes width + height for a kernel of rank one,
  // else their product, and for a resize one for each weight.
  [[nodiscard]] double MultiplyAdds() const;
  [[nodiscard]] double OutputBytes() const;

  [[nodiscard]] bool HasReference() const;
  // The worst of the outputs against the reference, or without one against the CPU's. Where that
  // would take long, it checks evenly spaced rows, with the first and the last. Unless
  // `every_image`, it takes the first and last image.
  [[nodiscard]] reference::Comparison Check(bool every_image) const;

 private:
  std::vector<std::shared_ptr<const Plan>> plans_;  // One, or one for each image.
  std::vector<std::vector<std::byte>> scratch_;
  HostMemory outputs_;
  std::vector<Work> batch_;
};

}  // namespace sluice::bench
