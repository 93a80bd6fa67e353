#pragma once

#include <cstddef>
#include <vector>

#include "common/plan/plan.h"

namespace sluice {

// Some rows of an image. Filtering the rows from `top` to `bottom`, as an image of their own, gives
// the rows from `first` to `last` as the whole image would. Neither range includes its end.
struct RowStrip {
  int top = 0;
  int first = 0;
  int last = 0;
  int bottom = 0;
};

// Every strip's `top` is a multiple of this, so that it is as aligned as a kernel needs.
constexpr int kStripRowMultiple = 16;
// A strip is at least this many times as tall as the rows that it shares with its neighbours.
constexpr std::size_t kStripRowsForEachSharedRow = 4;

// Strips of about equal height, of at least `strip_bytes` of input each. There is only one where
// the plan needs positions or the whole image, or reaches so far that much would be filtered twice.
std::vector<RowStrip> SplitIntoStrips(const Plan& plan, const Shape& input,
                                      std::size_t strip_bytes);

}  // namespace sluice
