#pragma once

#include <span>
#include <vector>

#include "common/operations/correlation.h"
#include "kernels/cpu/tile.h"

namespace sluice::cpu {

// Correlates a tile by multiplying out every tap. It goes down the tile with a ring of the float
// rows under the kernel, so that each input row is converted once. For a separable kernel the ring
// holds rows that are already filtered across.
class DirectCorrelator {
 public:
  // The taps that are applied to the ring, column after column.
  static std::vector<float> ColumnsOf(const Kernel& kernel);

  // Borrows both.
  DirectCorrelator(const Correlation& correlation, std::span<const float> columns)
      : correlation_(&correlation), columns_(columns) {}

  void operator()(const Operands& images, const Rect& tile) const;

 private:
  const Correlation* correlation_;
  std::span<const float> columns_;
};

// Turns a row of a correlation's sums into output. `spare` is memory for one more row.
void StoreSums(const Epilogue& epilogue, const Operands& images, const Rect& tile, int row,
               float* sums, float* spare);

// In samples. Long rows stream from memory best, while the ring stays in the cache.
int LongestTileRow(const Kernel& kernel);
// With fewer, too much of a tile's work would be filling its ring.
int LeastTileRows(const Kernel& kernel);
std::size_t RingFloats(const Kernel& kernel, const Rect& tile, const Shape& shape);

}  // namespace sluice::cpu
