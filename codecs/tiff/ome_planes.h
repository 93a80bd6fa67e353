#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codecs/metadata/xml.h"
#include "codecs/tiff/ome.h"

// Ties the images of an OME document to the pages of a result.
namespace sluice::codecs {

struct OmeImage {
  pugi::xml_node pixels;               // Its element Pixels.
  const PageChange* change = nullptr;  // Null where none of its planes is in the result.
  bool reduced = false;                // It has lost some of its planes.
};

// Makes every TiffData point into the result, and reduces an image to the planes that are there.
// Leaves out images that never had pixels. Gives nothing where the document cannot be made to fit.
std::optional<std::vector<OmeImage>> LocateOmePlanes(pugi::xml_node root,
                                                     std::span<const DirectoryFate> directories,
                                                     Warnings& warnings);

}  // namespace sluice::codecs
