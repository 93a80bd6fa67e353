#pragma once

#include <cstdint>
#include <vector>

#include "codecs/metadata/metadata.h"
#include "codecs/png/file.h"

// Reads a PNG's metadata from its chunks, wherever in the file they lie.
namespace sluice::codecs {

// Empty where there is none, or it is damaged.
std::vector<std::uint8_t> PngExif(const PngFile& file);

// All but the palette. Warns of the chunks that no result has.
Decoded ReadPngMetadata(const PngFile& file);

}  // namespace sluice::codecs
