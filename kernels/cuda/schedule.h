#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "common/plan/sized_plan.h"
#include "kernels/buffer_layout.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/fusions.h"
#include "kernels/cuda/slice_copy.h"
#include "kernels/work.h"

namespace sluice::cuda {

// How a plan runs on a batch: which passes share a launch, and where the images between them lie.
// It borrows the batch, and makes no call to the GPU.
class Schedule {
 public:
  // Passes that run as one.
  struct Group {
    Value first = 0;
    Value last = 0;
    const Fusion* fusion = nullptr;
    std::vector<SliceCopy> before{};  // Once it is connected.
    std::vector<SliceCopy> after{};
  };

  Schedule(std::span<const Work> batch, const Target& target);

  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }
  [[nodiscard]] const PassBatch& pass(Value value) const { return passes_[value]; }
  [[nodiscard]] std::size_t intermediate_bytes() const { return layout_.bytes + room_for_slices_; }

  // Tells each pass where its pixels are. The batch's views are on the device, without padding.
  // `non_finite` is null, or has a flag for each image.
  void Connect(std::byte* intermediates, int* non_finite);

  // For each group. A choice borrows the schedule.
  [[nodiscard]] std::vector<Choice> Choose() const;
  // The launch of a group, by its choice.
  [[nodiscard]] Launch Prepare(std::size_t index, const Choice& choice, Workspace& workspace) const;

 private:
  std::span<const Work> batch_;
  Target target_;
  const Plan& plan_;
  std::vector<SizedPlan> sized_;
  std::vector<PassBatch> passes_;
  std::vector<Group> groups_;
  BufferLayout layout_;  // Of the output of each group but the last, for all the images.
  std::size_t room_for_slices_ = 0;
};

// The batch in parts that each run as their images would alone, and so take no more memory than was
// counted for those. An image's size, or other taps, can otherwise keep all from a fusion.
std::vector<std::vector<Work>> PartsThatRunAlike(std::span<const Work> batch, const Target& target);

// The most that any of them asks of Workspace::Temporary.
std::size_t TemporaryBytes(std::span<const Choice> choices);

}  // namespace sluice::cuda
