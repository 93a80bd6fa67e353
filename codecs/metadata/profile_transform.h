#pragma once

#include <memory>
#include <string_view>

#include "common/plan/colour_transform.h"

namespace sluice::codecs {

// What lcms2 makes of two ICC profiles with the perceptual intent. An empty one is sRGB, which for
// a source of `colours` may also mean grey, or CMYK by the plain formula. Null where lcms2 cannot
// use one of them.
std::shared_ptr<const ColourTransform> TransformBetween(std::string_view source, int colours,
                                                        std::string_view target);

}  // namespace sluice::codecs
