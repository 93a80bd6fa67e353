#pragma once

#include <array>

#include "codecs/fits/card.h"

namespace sluice::codecs {

// As PageInfo::voxel, where the depth is the axis of this number. Zeros unless that is measured as
// the first axis is.
std::array<double, 3> FitsVoxel(const CardIndex& header, int depth_axis);

}  // namespace sluice::codecs
