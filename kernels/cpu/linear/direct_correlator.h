#pragma once

#include <span>

#include "common/operations/correlation.h"
#include "kernels/cpu/linear/direct_taps.h"
#include "kernels/cpu/padded_rows.h"

namespace sluice::cpu {

// Correlates a tile by multiplying out every tap. It goes down the tile with a ring of the float
// rows under the kernel, so that each input row is converted once. For a separable kernel the ring
// holds rows that are already filtered across.
class DirectCorrelator {
 public:
  // Borrows both.
  DirectCorrelator(const Correlation& correlation, const DirectTaps& taps)
      : correlation_(&correlation), columns_(taps.columns), runs_(taps.runs) {}

  void operator()(const Operands& images, const Rect& tile) const;

 private:
  // Leaves out the taps that are zero. It fails on a NaN or an infinity, as zero times either is
  // NaN.
  [[nodiscard]] bool TryRuns(const PaddedTile& padded, const Operands& images,
                             const Rect& tile) const;

  const Correlation* correlation_;
  std::span<const float> columns_;
  std::span<const TapRun> runs_;
};

// In samples. Long rows stream from memory best, while the ring stays in the cache.
int LongestTileRow(const Kernel& kernel);
// With fewer, too much of a tile's work would be filling its ring.
int LeastTileRows(const Kernel& kernel);
std::size_t RingFloats(const Kernel& kernel, const Rect& tile, const Shape& shape);

}  // namespace sluice::cpu
