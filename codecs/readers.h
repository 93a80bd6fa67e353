#pragma once

#include <cstddef>
#include <span>

#include "codecs/codecs.h"

// Probe and Decode for each format. Of two or four channels the last is alpha.
namespace sluice::codecs {

bool IsPlainJpeg(std::span<const std::byte> file);
Shape ProbeJpeg(std::span<const std::byte> file);
Decoded DecodeJpeg(std::span<const std::byte> file, ChannelOrder order, ImageView pixels);

Shape ProbePng(std::span<const std::byte> file);
Decoded DecodePng(std::span<const std::byte> file, ChannelOrder order, ImageView pixels);

Shape ProbeTiff(std::span<const std::byte> file);
Decoded DecodeTiff(std::span<const std::byte> file, ChannelOrder order, ImageView pixels);

Shape ProbeWebp(std::span<const std::byte> file);
Decoded DecodeWebp(std::span<const std::byte> file, ChannelOrder order, ImageView pixels);

Shape ProbeBmp(std::span<const std::byte> file);
Decoded DecodeBmp(std::span<const std::byte> file, ChannelOrder order, ImageView pixels);

Shape ProbePnm(std::span<const std::byte> file);
Decoded DecodePnm(std::span<const std::byte> file, ChannelOrder order, ImageView pixels);

// Throws kInternal unless the caller's buffer is the one that the probe asked for.
void CheckBuffer(ImageView pixels, const Shape& probed);

}  // namespace sluice::codecs
