#pragma once

#include <optional>
#include <span>

#include "common/operations/correlation.h"
#include "kernels/cpu/linear/direct_correlator.h"
#include "kernels/cpu/rows.h"

namespace sluice::cpu {

struct TransformSize {
  int length = 0;
  Rect tile;              // The largest that it takes.
  std::size_t bytes = 0;  // That a thread allocates.
};

// The size that costs least, or none where multiplying out is faster or must be used.
std::optional<TransformSize> ChooseTransform(const Correlation& correlation, const Shape& shape);

// Correlates a tile with a large dense kernel: by a Fourier transform along the rows, and then by
// plain sums down each frequency. Up to a few hundred rows of taps, those sums cost less than a
// second transform. A tile with a NaN, or with a value so large that a transform could overflow, is
// multiplied out instead.
class TransformCorrelator {
 public:
  // Of the kernel's rows, conjugate and scaled.
  static FloatRows SpectraOf(const Kernel& kernel, int length);

  // Borrows all that it is given.
  TransformCorrelator(const Correlation& correlation, const DirectTaps& taps, int length,
                      const FloatRows& spectra);

  void operator()(const Operands& images, const Rect& tile) const {
    if (!TryTransform(images, tile)) direct_(images, tile);
  }

 private:
  [[nodiscard]] bool TryTransform(const Operands& images, const Rect& tile) const;

  const Correlation* correlation_;
  DirectCorrelator direct_;
  int length_;
  float largest_sample_;
  const FloatRows* spectra_;
};

}  // namespace sluice::cpu
