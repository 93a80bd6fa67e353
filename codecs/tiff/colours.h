#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "codecs/metadata/metadata.h"
#include "codecs/tiff/layout.h"

// From a TIFF's stored samples to grey or RGB. Channels after the colours are left as they are.
namespace sluice::codecs {

// An entry for each value of a sample: the page's palette, or else its greys.
std::vector<PaletteEntry> ReadTiffPalette(const TiffFile& tiff, const TiffLayout& layout);

// For u8 and u16. `out` has two channels more, and the same type.
void ExpandPalette(ConstImageView indices, std::span<const PaletteEntry> palette, std::byte* out);

// Stretches 0 to `maximum` over all of u8, in place, from the channel `first` on.
void WidenToBytes(ImageView pixels, int maximum, int first);
constexpr int Widened(int sample, int maximum) { return (sample * 255 + maximum / 2) / maximum; }

// Takes the first channel from `maximum`, in place. For u8, u16 and bool.
void InvertGrey(ImageView pixels, int maximum);

// To sRGB, or from lightness alone to grey, in place. For u8 and u16.
void LabToRgb(ImageView pixels, const TiffLayout& layout, const std::function<void()>& after_row);

// To linear RGB with sRGB's primaries, in place. For f32.
void XyzToRgb(ImageView pixels);

}  // namespace sluice::codecs
