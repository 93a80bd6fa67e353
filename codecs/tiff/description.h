#pragma once

#include <string>
#include <string_view>

#include "codecs/metadata/tags.h"

// Tells the kinds of a TIFF's description apart. Those of ImageJ, OME and tifffile tell programs
// how the pages form an array, and an instrument's states sizes in a form of its own.
namespace sluice::codecs {

bool IsImageJ(std::string_view text);
bool IsOme(std::string_view text);
bool IsShaped(std::string_view text);  // tifffile's.

// Whether the page's description is an instrument's, and no caption.
bool HasInstrumentDescription(const Directory& page);
// Whether the tags Software and Artist hold ScanImage's settings, and no names.
bool HasScanImageSettings(const Directory& page);
// Whether readers know the instrument by the tag Software, and then require its description.
bool SoftwareNamesFormat(const Directory& page);
// An instrument's description without what it says of tiles and compression.
std::string WithoutStorage(std::string_view text);

}  // namespace sluice::codecs
