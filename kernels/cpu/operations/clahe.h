#pragma once

#include <vector>

#include "common/operations/clahe.h"
#include "kernels/cpu/pixel_tiles.h"

namespace sluice::cpu {

// It finds the tiles once for each column and row, which is most of a pixel's work.
struct ClaheWriter {
  template <class Pixel>
  void Write(const Pixel& pixel) const {
    clahe.Blend(pixel, columns[pixel.x - tile.x], rows[pixel.y - tile.y]);
  }

  Clahe clahe;
  Rect tile;
  const Clahe::Between* columns;
  const Clahe::Between* rows;
};

inline TileWriter PrepareTiles(const Clahe& clahe, const PassSetup& /*setup*/) {
  return [&clahe](const Operands& images, const Rect& tile) {
    const auto along = [](const Clahe::Part& part, Interval places, int side, int tiles) {
      std::vector<Clahe::Between> all;
      all.reserve(places.count);
      for (int place = places.first; place < places.end(); ++place)
        all.push_back(part.At(place, side, tiles));
      return all;
    };
    const ClaheGrid& grid = clahe.grid;
    const Shape& shape = images.input.shape;
    const auto columns = along(clahe.across, tile.Along(Axis::kX),
                               grid.TileWidth(shape.width, shape.height), grid.across);
    const auto rows = along(clahe.down, tile.Along(Axis::kY),
                            grid.TileHeight(shape.width, shape.height), grid.down);
    WritePixels<Clahe>(ClaheWriter{clahe, tile, columns.data(), rows.data()}, images, tile);
  };
}

}  // namespace sluice::cpu
