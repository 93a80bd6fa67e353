#pragma once

#include <cstddef>
#include <vector>

#include "sluice/image.h"

// Rearrangements of pixels that a format forces. Those given `storage` return a view of it.
namespace sluice::codecs {

constexpr bool HasAlpha(const Shape& shape) { return shape.channels == 2 || shape.channels == 4; }
constexpr bool IsGrey(const Shape& shape) { return shape.channels < 3; }
constexpr std::size_t PixelBytes(const Shape& shape) {
  return shape.channels * SampleBytes(shape.type);
}
constexpr std::size_t RowBytes(const Shape& shape) { return shape.width * PixelBytes(shape); }

// In place. Leaves grey as it is.
void SwapRedAndBlue(ImageView pixels);

// In place, so the result is a view of the start of `pixels`. For u8 and u16.
ImageView LayOverWhite(ImageView pixels);

// In place, for the first `colours` channels and an alpha that comes last. For u8, u16 and f32.
void MultiplyByAlpha(ImageView pixels, int colours);
// Its inverse. Where a colour is more than its alpha allows, changes nothing and returns false.
bool DivideByAlpha(ImageView pixels, int colours);

// By plain arithmetic. `out` has a channel less, and further bands stay as they are. For u8 and
// u16.
void CmykToRgb(ConstImageView inks, std::byte* out);

// Copies the samples of one channel, one after another.
void GatherChannel(ConstImageView pixels, int channel, std::byte* out);

// Grey and alpha as three equal colours and alpha. For u8.
ImageView GreyAlphaToRgba(ConstImageView pixels, std::vector<std::byte>& storage);

// The picture as a viewer shows it, given its EXIF `orientation`.
ImageView TurnUpright(ConstImageView pixels, int orientation, std::vector<std::byte>& storage);

}  // namespace sluice::codecs
