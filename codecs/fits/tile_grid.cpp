#include "codecs/fits/tile_grid.h"

#include <algorithm>

namespace sluice::codecs {

std::size_t FitsTileGrid::Side::LengthOf(std::size_t index) const {
  return std::min(tile, image - index * tile);
}

FitsTileGrid::FitsTileGrid(const std::vector<std::int64_t>& image,
                           const std::vector<std::int64_t>& tile) {
  for (std::size_t i = 0; i < image.size(); ++i) {
    const Side side{static_cast<std::size_t>(image[i]), static_cast<std::size_t>(tile[i])};
    if (i < 2) {
      (i == 0 ? across_ : down_) = side;
    } else if (side.image > 1) {
      further_.push_back(side);
    }
  }
}

std::size_t FitsTileGrid::count() const {
  std::size_t count = across_.tiles() * down_.tiles();
  for (const Side& side : further_) count *= side.tiles();
  return count;
}

FitsTile FitsTileGrid::TileAt(std::size_t number) const {
  const std::size_t x = number % across_.tiles();
  const std::size_t y = number / across_.tiles() % down_.tiles();
  FitsTile tile{number,
                {static_cast<int>(x * across_.tile), static_cast<int>(y * down_.tile),
                 static_cast<int>(across_.LengthOf(x)), static_cast<int>(down_.LengthOf(y))}};
  std::size_t rest = number / across_.tiles() / down_.tiles();
  for (const Side& side : further_) {
    tile.planes *= side.LengthOf(rest % side.tiles());
    rest /= side.tiles();
  }
  return tile;
}

FitsTileGrid::Start FitsTileGrid::StartOf(const FitsTile& tile, std::size_t row) const {
  Start start{.pixel = (tile.area.y + row % tile.area.height) * across_.image + tile.area.x};
  std::size_t own_plane = row / tile.area.height;
  std::size_t rest = tile.number / across_.tiles() / down_.tiles();
  std::size_t step = 1;
  for (const Side& side : further_) {
    const std::size_t index = rest % side.tiles();
    start.plane += (index * side.tile + own_plane % side.LengthOf(index)) * step;
    own_plane /= side.LengthOf(index);
    rest /= side.tiles();
    step *= side.image;
  }
  return start;
}

void FitsTileGrid::ForEachTileIn(
    const Rect& piece, std::size_t plane,
    const std::function<void(const FitsTile&, std::size_t)>& body) const {
  std::size_t first = 0;
  std::size_t step = across_.tiles() * down_.tiles();
  std::size_t own_plane = 0;
  std::size_t own_step = 1;
  for (const Side& side : further_) {
    const std::size_t at = plane % side.image;
    first += at / side.tile * step;
    own_plane += at % side.tile * own_step;
    step *= side.tiles();
    own_step *= side.LengthOf(at / side.tile);
    plane /= side.image;
  }
  const std::size_t right = (piece.x + piece.width - 1) / across_.tile;
  const std::size_t bottom = (piece.y + piece.height - 1) / down_.tile;
  for (std::size_t y = piece.y / down_.tile; y <= bottom; ++y) {
    for (std::size_t x = piece.x / across_.tile; x <= right; ++x)
      body(TileAt(first + y * across_.tiles() + x), own_plane);
  }
}

}  // namespace sluice::codecs
