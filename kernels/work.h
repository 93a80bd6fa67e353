#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "common/plan/plan.h"
#include "sluice/image.h"

namespace sluice {

// One image of a batch. No output or scratch area overlaps anything else in the batch.
struct Work {
  const Plan* plan = nullptr;
  ConstImageView input;
  ImageView output;
  std::byte* scratch = nullptr;  // For the CPU: cpu::ScratchBytes of it, aligned to a double.
  // Thread-safe, and asked often. Once it is true, the output may be left unfinished.
  std::function<bool()> cancelled = [] { return false; };
  // Thread-safe. Called between the pieces of long work, so that the caller can make way for
  // others.
  std::function<void()> on_progress = [] {};
};

// Throws kBadRequest, naming the image, unless the plans batch with each other and each view fits
// its plan. An empty batch passes.
void CheckBatch(std::span<const Work> batch);

// Whether every image of the batch is cancelled.
bool IsAbandoned(std::span<const Work> batch);

}  // namespace sluice
