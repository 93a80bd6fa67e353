#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "codecs/codecs.h"
#include "codecs/png/file.h"

// Between pixels and a PNG's filtered rows, on the CPU.
namespace sluice::codecs {

// Writes that many rows from `top` on, each after the byte that names its filter. Without `adapts`,
// that is always Sub.
void FilterPngRows(ConstImageView pixels, int top, int rows, bool adapts, std::uint8_t* out);

// For a file that IsPlain. False, with the pixels in any state, unless its stream is wholly sound.
bool ReadPlainPng(const PngFile& file, ImageView pixels, const Control& control);

}  // namespace sluice::codecs
