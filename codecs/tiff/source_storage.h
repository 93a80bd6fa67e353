#pragma once

#include <vector>

namespace sluice::codecs {

// How a page of the input was stored, as far as its result keeps that.
struct SourceStorage {
  bool compressed_map = false;  // It is a GeoTIFF's, and compressed.
  int tile_width = 0;           // Zero where the page and its overviews have strips.
  int tile_height = 0;
  bool uncompressed = false;
  bool cloud_optimized = false;
  int side = 0;                    // The longer one.
  std::vector<int> overviews{};    // The longer side of each.
  bool in_subdirectories = false;  // Its overviews are SubIFDs.
};

}  // namespace sluice::codecs
