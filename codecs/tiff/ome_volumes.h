#pragma once

#include <span>
#include <vector>

#include "codecs/metadata/xml.h"
#include "codecs/tiff/hyperstack.h"
#include "codecs/tiff/ome.h"

// The volumes of an OME document: the planes of one image, channel and time. A modulo annotation
// may fold another axis into Z, such as a light sheet's angles, and those are volumes too.
namespace sluice::codecs {

// For each of a file's first `directories`. A file of a set counts the channels of the whole set.
std::vector<StackPlace> PlacesOfOmePlanes(pugi::xml_node root, std::size_t directories);

// Makes the document describe the result's slices, as if each of the `pages` were one directory.
// `is_page` is as in TiffTags. Returns false where it cannot be made to fit.
bool FollowOmeDepth(pugi::xml_node root, std::span<const DirectoryFate> pages,
                    const std::vector<bool>& is_page, Warnings& warnings);

}  // namespace sluice::codecs
