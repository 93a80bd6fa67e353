#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "common/plan/geometry.h"

namespace sluice::codecs {

// A rectangle in one or more of an image's planes, which count through all axes past the second.
struct FitsTile {
  std::size_t number = 0;  // Its row in the table.
  Rect area;
  std::size_t planes = 1;

  [[nodiscard]] std::size_t samples() const { return planes * area.width * area.height; }
};

// Where the tiles of an image lie. Those at its edges are cut.
class FitsTileGrid {
 public:
  // The image's sides have passed CheckedShape, and a tile's are from 1 up to those.
  FitsTileGrid(const std::vector<std::int64_t>& image, const std::vector<std::int64_t>& tile);

  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] FitsTile TileAt(std::size_t number) const;
  // Where a row of a tile begins. Its rows count through its planes.
  struct Start {
    std::size_t plane = 0;
    std::size_t pixel = 0;
  };
  [[nodiscard]] Start StartOf(const FitsTile& tile, std::size_t row) const;
  // Calls `body` with each tile that has a part of the piece, and which of its planes that is.
  void ForEachTileIn(const Rect& piece, std::size_t plane,
                     const std::function<void(const FitsTile&, std::size_t)>& body) const;

 private:
  struct Side {
    std::size_t image = 1;
    std::size_t tile = 1;

    [[nodiscard]] std::size_t tiles() const { return (image + tile - 1) / tile; }
    [[nodiscard]] std::size_t LengthOf(std::size_t index) const;
  };

  Side across_;
  Side down_;
  std::vector<Side> further_;  // Only those that are longer than 1.
};

}  // namespace sluice::codecs
