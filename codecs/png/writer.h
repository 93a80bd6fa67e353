#pragma once

#include <cstdint>
#include <vector>

#include "codecs/codecs.h"

namespace sluice::codecs {

// The signature, and the chunks before the first of pixels. It reads the pixels only for a palette.
std::vector<std::uint8_t> PngBeforePixels(const Page& page);

}  // namespace sluice::codecs
