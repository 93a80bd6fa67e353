#pragma once

#include <cstdint>
#include <vector>

#include "codecs/metadata/photo_change.h"
#include "codecs/support/warnings.h"

namespace sluice::codecs {

// Makes an EXIF block true of a result. No value moves while the block
// has its maker note, as that holds offsets which would break.
void UpdateExif(std::vector<std::uint8_t>& exif, const PhotoChange& change, Warnings& warnings);

}  // namespace sluice::codecs
