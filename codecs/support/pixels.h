#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/formats/typed_samples.h"
#include "sluice/image.h"

// Rearrangements of pixels that a format forces.
namespace sluice::codecs {

constexpr bool HasAlpha(const Shape& shape) { return shape.channels == 2 || shape.channels == 4; }
constexpr bool IsGrey(const Shape& shape) { return shape.channels < 3; }

// Sets `count` samples that are `stride` bytes apart to `value`, or as near as the type allows.
void FillSamples(std::byte* out, SampleType type, std::size_t count, std::size_t stride,
                 double value);

// Blends the colours with white and removes alpha, in place. For u8 and u16.
ImageView LayOverWhite(ImageView pixels);

// Premultiplies the first `colours` channels by the last, in place. For u8, u16 and floats.
void MultiplyByAlpha(ImageView pixels, int colours);
// Its inverse. Where a colour is more than its alpha allows, changes nothing and returns false.
bool DivideByAlpha(ImageView pixels, int colours);
// The same, but it always divides. It returns false where such a colour lost its excess.
bool DivideByAlphaAndClip(ImageView pixels, int colours);

// Scales u16 samples so that `maximum` becomes 65535, in place.
void StretchToFullRange(ImageView pixels, int maximum);

// Converts without a profile. `out` has a channel less, and extra channels stay as they are. For u8
// and u16.
void CmykToRgb(ConstImageView inks, std::byte* out);

// Fills `out` from the place `x`, `y` of `pixels`, with as many of their channels as it has.
void CopyWindow(ConstImageView pixels, int x, int y, ImageView out);

// Copies the samples of one channel, one after another.
void GatherChannel(ConstImageView pixels, int channel, std::byte* out);

// Repeats any grey as three colours, and then returns a view of `storage`. For u8.
ImageView WidenToRgb(ImageView pixels, std::vector<std::byte>& storage);

// Rearranges the pixels, in place, as a viewer shows them under this EXIF `orientation`.
ImageView TurnUpright(ImageView pixels, int orientation);

}  // namespace sluice::codecs
