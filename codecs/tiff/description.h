#pragma once

#include <string>
#include <string_view>

#include "codecs/metadata/metadata.h"

// The descriptions by which ImageJ, OME and tifffile tell programs how a TIFF's pages form an
// array. Only the first page has one.
namespace sluice::codecs {

bool IsImageJ(std::string_view text);
bool IsOme(std::string_view text);
bool IsShaped(std::string_view text);  // tifffile's JSON.

// Whether a file of one page with this description is a whole stack.
bool DescribesSeveralPlanes(std::string_view text);

// Makes one of the three true of the result. Returns false where it cannot, and must be dropped.
// `planar` says that the page stores each channel apart.
bool UpdateDescription(std::string& text, const PageChange& change, bool planar,
                       Warnings& warnings);

}  // namespace sluice::codecs
