#pragma once

#include "codecs/metadata/page_change.h"
#include "codecs/metadata/tags.h"
#include "codecs/support/warnings.h"

// A TIFF's resolution, and its position on a larger canvas, which is in the resolution's unit.
namespace sluice::codecs {

// Whether it is too fine to be a size to print at, as ImageJ too decides for centimetres.
bool HasMicroscopeResolution(const Directory& tags);

// Whether the picture lies anywhere but in the canvas's corner.
bool HasCanvasPosition(const Directory& tags);

// A `calibrated` resolution is a specimen's scale, and follows a resize. Any other only
// follows a turn.
void FollowResolution(Directory& tags, const PageChange& change, bool calibrated,
                      Warnings& warnings);

}  // namespace sluice::codecs
