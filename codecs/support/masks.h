#pragma once

#include <cstddef>
#include <span>

#include "sluice/image.h"

// Masks that say which pixels hold data. `valid` has a byte for each pixel, and zero is missing.
namespace sluice::codecs {

// Marks as missing each pixel whose first channels have these values.
void MaskPixelsOf(ConstImageView pixels, std::span<const double> values,
                  std::span<std::byte> valid);

// The buffer holds the picture with a channel less than its shape says. Spreads it out, in place,
// and makes the mask the last channel.
void AppendMask(ImageView pixels, std::span<const std::byte> valid);

// Makes the last channel zero where a pixel is missing.
void MaskAlpha(ImageView pixels, std::span<const std::byte> valid);

}  // namespace sluice::codecs
