#pragma once

#include <string>

#include "codecs/metadata/page_change.h"
#include "codecs/support/warnings.h"

// The OME-XML by which microscopes describe the images in a TIFF.
namespace sluice::codecs {

// Makes each image's size, scale, type and channels those of its pages. Returns false where it
// cannot, and the description must be dropped.
bool UpdateOme(std::string& xml, const PageChange& change, Warnings& warnings);

}  // namespace sluice::codecs
