#pragma once

#include <cstddef>
#include <vector>

#include "common/plan/plan.h"

namespace sluice {

// Some rows of an image. Filtering the rows from `top` to `bottom`, as an image of their own, gives
// the rows from `first` to `last` as the whole image would. Neither range includes its end.
struct Band {
  int top = 0;
  int first = 0;
  int last = 0;
  int bottom = 0;
};

// Every band's `top` is a multiple of this, so that it is as aligned as a kernel needs.
constexpr int kBandRowMultiple = 16;

// Bands of about equal height, of at least `band_bytes` of input each. There is only one where the
// plan reaches so far that much would be filtered twice.
std::vector<Band> SplitIntoBands(const Plan& plan, const Shape& input, std::size_t band_bytes);

}  // namespace sluice
