#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "common/plan/plan.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/tile.h"

// One pass of a plan, whatever its operation. `shape` is that of its output.
namespace sluice::cpu {

// The size of the tiles that suit a pass: small enough for the cache, large beside its window.
Tile LargestTile(const Pass& pass, const Shape& shape);

// About what a thread allocates for one tile.
std::size_t TileBytes(const Pass& pass, const Shape& shape, const Tile& tile);

// What PrepareTiles allocates for a resize. On a thin image that is many times the pixels.
std::size_t WeightBytes(const Pass& pass, const Shape& source, const Shape& shape);

// Whether tiles of other sizes suit it too, so that it can run in those of a later pass.
bool TakesAnyTile(const Pass& pass, const Shape& shape);

// The rectangle of its source and its second that a tile reads, with what its borders bring in. Not
// for Resample.
Tile Reads(const Pass& pass, const Shape& shape, const Tile& tile);

// Taps as the correlators need them, made once for all the passes and images that share a kernel.
struct PreparedTaps {
  std::map<const Kernel*, std::vector<float>> columns;
  std::map<std::pair<const Kernel*, int>, FloatRows> spectra;  // For each length.
};

// Writes one tile of the output. It borrows `pass` and `prepared`. Thread-safe.
using TileWriter = std::function<void(const Operands&, const Tile&)>;
TileWriter PrepareTiles(const Pass& pass, const Shape& source, const Shape& shape,
                        PreparedTaps& prepared);

}  // namespace sluice::cpu
