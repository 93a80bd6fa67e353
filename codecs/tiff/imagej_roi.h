#pragma once

#include <string>

#include "codecs/metadata/page_change.h"
#include "codecs/tiff/imagej.h"

// ImageJ's regions of interest (ROIs), in the format of its .roi files.
namespace sluice::codecs {

// Shifts the ROI with a crop or a pad. Returns false where it must be dropped: it is malformed,
// lies outside the result, or would have to be scaled or turned.
bool MoveImageJRoi(std::string& roi, const PageChange& change);

// Takes it to the slice of the result that its own went to, if it lies on one of the `stack`.
// Returns false where it must be dropped.
bool MoveImageJRoiInDepth(std::string& roi, const ImageJStack& stack, const PageChange& change);

}  // namespace sluice::codecs
