#pragma once

#include <cstddef>
#include <vector>

#include "common/plan/sized_plan.h"
#include "kernels/cpu/tile.h"

namespace sluice::cpu {

// Passes that run together, tile by tile. Only the last writes a whole image. The others write what
// a tile needs of them, which stays in the cache.
struct Sweep {
  // As few as the cache allows, but `wanted` where the image is large enough for that.
  [[nodiscard]] std::vector<Rect> Tiles(int wanted) const;

  std::vector<Value> passes;        // In the plan's order.
  Aspect aspect = Aspect::kSlices;  // Of all its passes. Its rectangles are as they see them.
  Rect needed;                      // Of the last pass's output. A crop may discard the rest.
  Rect largest_tile;
  int least_rows = 20;  // Below this, another thread would mostly repeat its neighbours' halo.
  std::size_t scratch_offset = 0;  // Where the last pass writes, unless it ends the plan.
};

// How a plan runs on an image of one size. It borrows the plan.
struct Schedule {
  Schedule(const Plan& plan, const Shape& input);

  SizedPlan sized;
  std::vector<Sweep> sweeps;  // In the order in which they run.
  std::vector<int> sweep_of;  // For each pass.
  std::size_t scratch_bytes = 0;
};

// A tile of this size in the middle of an image.
constexpr Rect InMiddle(const Rect& tile, const Shape& image) {
  return {(image.width - tile.width) / 2,
          (image.height - tile.height) / 2,
          tile.width,
          tile.height,
          0,
          tile.depth};
}

}  // namespace sluice::cpu
