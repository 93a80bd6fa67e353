#pragma once

#include <cstdint>
#include <vector>

#include "codecs/metadata/photo_change.h"
#include "codecs/support/warnings.h"

namespace sluice::codecs {

// Makes an XMP packet true of a result. One that is true already keeps its bytes. One that cannot
// be parsed is dropped, unless it names nothing that the change affects.
void UpdateXmp(std::vector<std::uint8_t>& xmp, const PhotoChange& change, Warnings& warnings);

}  // namespace sluice::codecs
