#pragma once

#include <string>
#include <string_view>

#include "codecs/metadata/page_change.h"
#include "codecs/support/warnings.h"

// GDAL's metadata, which is XML: a list of items, each of the dataset or of one band.
namespace sluice::codecs {

// Makes each item true of the result, or drops it. Empties `xml` where no item is left.
void FollowGdalItems(std::string& xml, const PageChange& change, Warnings& warnings);

// Drops the items that say where a photograph was taken, as GDAL copies those from EXIF and XMP.
void StripGdalPlace(std::string& xml);

// Whether it says more than the input's statistics and how that was stored.
bool HasLastingGdalItems(std::string_view xml);

}  // namespace sluice::codecs
