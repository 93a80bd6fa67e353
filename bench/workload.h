#pragma once

#include <memory>
#include <vector>

#include "bench/reference/reference.h"
#include "bench/settings.h"
#include "common/plan/plan.h"
#include "kernels/backend.h"

namespace sluice::bench {

// Seeded noise, and room for its results, in the back end's own kind of host memory.
struct Images {
  Images(const ImageSettings& settings, const Backend& backend);

  std::shared_ptr<std::byte[]> memory;
  std::shared_ptr<void> pin;
  std::vector<ImageView> inputs;
  std::vector<ImageView> outputs;
  double pixels = 0;
  double bytes = 0;  // Of the inputs.
};

// What a trial does to the images.
class Workload {
 public:
  // Throws where `backend` cannot run it.
  Workload(const Trial& trial, const Images& images, const Backend& backend);

  [[nodiscard]] const std::vector<Work>& batch() const { return batch_; }
  [[nodiscard]] const std::shared_ptr<const Plan>& plan(std::size_t image) const {
    return plans_[image % plans_.size()];
  }
  [[nodiscard]] std::vector<const Kernel*> kernels() const;

  // For a sample, by the direct method: width + height for a kernel of rank one, else their
  // product.
  [[nodiscard]] double MultiplyAdds() const;

  // The worst of the outputs against the reference. Where that would take long, it checks evenly
  // spaced rows, with the first and the last. Unless `every_image`, it takes the first and last
  // image.
  [[nodiscard]] reference::Comparison Check(bool every_image) const;

 private:
  std::vector<std::shared_ptr<const Plan>> plans_;  // One, or one for each image.
  std::vector<std::vector<std::byte>> scratch_;
  std::vector<Work> batch_;
};

}  // namespace sluice::bench
