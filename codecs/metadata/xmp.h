#pragma once

#include <cstdint>
#include <vector>

#include "codecs/metadata/photo_change.h"
#include "codecs/support/warnings.h"

namespace sluice::codecs {

// Makes an XMP packet true of a result. One that is true already keeps its bytes. One that cannot
// be parsed is dropped, unless it names nothing that the change affects.
void UpdateXmp(std::vector<std::uint8_t>& xmp, const PhotoChange& change, Warnings& warnings);

// Whether a field of this name holds the coordinates or the name of the place of a photograph.
// The name may follow a group, as in `exif:GPSLatitude` or `IPTC_City`.
bool NamesPlace(std::string_view local_name);
// Removes those fields.
void StripXmpPlace(std::vector<std::uint8_t>& xmp, Warnings& warnings);

}  // namespace sluice::codecs
