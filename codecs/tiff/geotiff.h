#pragma once

#include "codecs/metadata/page_change.h"
#include "codecs/metadata/tags.h"
#include "codecs/support/warnings.h"

// The tags that place a TIFF on the Earth: GeoTIFF's, and a satellite's RPC camera model.
namespace sluice::codecs {

bool IsGeoTag(const Directory::value_type& entry);
// Whether the page has such a tag, or one of GDAL's.
bool IsMap(const Directory& page);

// Keeps every place on the ground where it was.
void MoveGeoreferencing(Directory& tags, const PageChange& change, Warnings& warnings);
// Where the tags say that the samples are heights, keeps those true or drops that.
void FollowGeoHeights(Directory& tags, const ValueChange& values, Warnings& warnings);

}  // namespace sluice::codecs
