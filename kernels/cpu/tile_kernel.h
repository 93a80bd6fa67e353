#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "common/plan/kernel.h"
#include "common/plan/operation.h"
#include "common/plan/window.h"
#include "kernels/cpu/linear/direct_taps.h"
#include "kernels/cpu/rows.h"
#include "kernels/cpu/tile.h"

// What each file in kernels/cpu/operations gives for its operation, as pixel_tiles.h does for every
// PixelOperation:
//
//   Tiling TilingOf(const Kind&, const Shape& output);
//   TileWriter PrepareTiles(const Kind&, const PassSetup&);
//
// To be quick on a very narrow image, it may also give the same with rows and columns exchanged:
//
//   Kind Transposed(const Kind&);
namespace sluice::cpu {

// The tiles that suit an operation: small enough for the cache, and large beside its window.
struct Tiling {
  Rect largest;
  std::function<std::size_t(const Rect& tile)> bytes;  // About what a thread allocates for one.
  bool takes_any_tile = true;  // So it can run in the tiles of a later pass.
  int least_rows = 0;          // With fewer, its results would depend on the number of threads.
};

// For an operation that keeps a few rows of its tile as floats. A quick one takes several `widths`,
// since each row has a cost of its own.
Tiling RowTiling(const Shape& output, int widths = 1);
// For one that keeps so many rows of its tile with the halo, as samples of `sample_bytes` each.
Tiling RingTiling(const Rect& window, const Shape& output, std::size_t sample_bytes, int rows);
// A tile with rows of about `row_samples`, and sides of at least those of `least`.
Rect LargestTile(const Shape& output, int row_samples, const Footprint& least);

// Taps as the correlators need them, made once for all the passes and images that share a kernel.
struct PreparedTaps {
  std::map<const Kernel*, DirectTaps> direct;
  std::map<std::pair<const Kernel*, int>, FloatRows> spectra;  // For each length.
};

struct PassSetup {
  InputShapes inputs;
  Shape output;
  PreparedTaps& taps;
  Checkpoint& checkpoint;
};

// Writes one tile of the output, and reads no more than the operation's InputRect of that tile. It
// may borrow the operation and the prepared taps. What it does besides loading rows, it must spend
// at the input's checkpoint, if that grows with a window. Thread-safe.
using TileWriter = std::function<void(const Operands& images, const Rect& tile)>;

}  // namespace sluice::cpu
