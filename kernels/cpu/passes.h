#pragma once

#include <functional>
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

struct Operands {
  ConstImageView input;
  ConstImageView second;
  ImageView output;
};

// Tiles that cover an output, small enough for the cache and many enough for the threads.
std::vector<Tile> CutIntoTiles(const Pass& pass, const Shape& shape);

// About what a thread allocates for one tile.
std::size_t TileBytes(const Pass& pass, const Shape& shape);

// Writes one tile of the output. It borrows `pass`. Thread-safe.
using TileWriter = std::function<void(const Tile&)>;
TileWriter PrepareTiles(const Pass& pass, const Operands& images);

}  // namespace sluice::cpu
