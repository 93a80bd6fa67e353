#pragma once

#include "common/operations/footprint_rank.h"

namespace sluice {

// A FootprintRank whose runs lie in several slices. It may also be the median.
struct VolumeRank : FootprintRank {
  static constexpr int kMostSamples = 65535;  // The CPU counts them in 16 bits.

  int depth = 1;  // Of its window, and odd.

  [[nodiscard]] Rect bounds() const {
    return window.bounds().With(Axis::kZ, {-(depth / 2), depth});
  }

  static constexpr bool kReadsVolumes = true;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): operations are not polymorphic.
  [[nodiscard]] Rect InputRect(const InputShapes& in, const Rect& output) const {
    return UnderWindow(bounds(), sampling.border, in.input, output);
  }

  bool operator==(const VolumeRank&) const = default;
};

}  // namespace sluice
