#pragma once

#include <cstdint>

#include "sluice/image.h"

namespace sluice::cli {

// Fills `image` with patches of colour, edges and grain, which codecs find as hard as a photograph:
// at 1080p, a JPEG of quality 90 has about 475 KB. Each seed gives another picture.
void PaintPhoto(std::uint64_t seed, ImageView image);

}  // namespace sluice::cli
