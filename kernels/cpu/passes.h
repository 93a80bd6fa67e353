#pragma once

#include <vector>

#include "common/plan.h"
#include "sluice/image.h"

namespace sluice::cpu {

// A rectangle of output pixels: what one thread does at a time.
struct Tile {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

// Tiles that cover an image, small enough for the cache and many enough for the threads.
std::vector<Tile> CutIntoTiles(const Pass& pass, const Shape& shape);

// What a thread allocates for one tile.
std::size_t TileBytes(const Kernel& kernel, const Shape& shape);

// Writes one tile of `output`.
void RunPass(const Pass& pass, ConstImageView input, ImageView output, const Tile& tile);

}  // namespace sluice::cpu
