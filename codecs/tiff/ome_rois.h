#pragma once

#include <span>

#include "codecs/tiff/ome_planes.h"

// OME's regions of interest (ROIs), each of which is a union of shapes that are drawn in pixels.
namespace sluice::codecs {

constexpr const char* kOmeRoiWarning =
    "some of the OME description's ROIs were dropped: they are not in the result, or cannot be "
    "moved";

// Moves each ROI with the images that refer to it, and drops the shapes that cannot follow. An ROI
// of no image lies on them all, or without any on the `first_page`.
void FollowOmeRois(pugi::xml_node root, std::span<const OmeImage> images,
                   const PageChange& first_page, Warnings& warnings);

}  // namespace sluice::codecs
