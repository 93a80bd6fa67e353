#pragma once

#include <cstddef>
#include <span>

#include "codecs/codecs.h"

// Probe and Decode for each format. A probe gives CMYK as it is; a decoder gives RGB where
// `pixels` has a channel less.
namespace sluice::codecs {

FileInfo ProbeJpeg(std::span<const std::byte> file);
Decoded DecodeJpeg(std::span<const std::byte> file, ImageView pixels);

FileInfo ProbePng(std::span<const std::byte> file);
Decoded DecodePng(std::span<const std::byte> file, ImageView pixels);

FileInfo ProbeTiff(std::span<const std::byte> file);
Decoded DecodeTiff(std::span<const std::byte> file, ImageView pixels);
Warnings DecodeTiffPages(std::span<const std::byte> file, std::span<Page> pages);

FileInfo ProbeWebp(std::span<const std::byte> file);
Decoded DecodeWebp(std::span<const std::byte> file, ImageView pixels);

FileInfo ProbeBmp(std::span<const std::byte> file);
Decoded DecodeBmp(std::span<const std::byte> file, ImageView pixels);

FileInfo ProbePnm(std::span<const std::byte> file);
Decoded DecodePnm(std::span<const std::byte> file, ImageView pixels);

FileInfo ProbeFits(std::span<const std::byte> file);
Decoded DecodeFits(std::span<const std::byte> file, ImageView pixels);

FileInfo ProbeNpy(std::span<const std::byte> file);
Decoded DecodeNpy(std::span<const std::byte> file, ImageView pixels);

// Of one picture with the usual bands.
inline FileInfo PlainInfo(const Shape& shape, int orientation = 1) {
  return {{shape, ChannelLayout::Usual(shape.channels), orientation}};
}

// Adds to a decoder's metadata what the probe and the EXIF say.
void Complete(Metadata& metadata, const PageInfo& page);

// Throws kInternal unless the caller's buffer is the one that the probe asked for.
void CheckBuffer(ImageView pixels, const Shape& probed);
// The same, where it may also be for a CMYK picture as RGB. Says whether it is.
bool CheckBufferAsksForRgb(ImageView pixels, const PageInfo& probed);
constexpr const char* kCmykWarning = "CMYK was converted to RGB, without a colour profile";

}  // namespace sluice::codecs
