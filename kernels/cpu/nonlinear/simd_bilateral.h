#pragma once

#include <cstddef>
#include <span>

#include "kernels/cpu/simd.h"

// The inner loops of the bilateral filter. Buffers need kSlack.
namespace sluice::cpu {

// A sample's weight is 2 to the power of -far - (d * colour)^2, where d is as for Bilateral.
struct Neighbour {
  const float* samples = nullptr;  // That of the row's first window.
  float far = 0;
};

struct BilateralRow {
  const float* centres = nullptr;
  std::size_t count = 0;
  bool joint = false;  // Three channels are weighed together.
  // Between those channels, in the samples and in the sums. The sum of the weights comes last.
  std::size_t pitch = 0;
  float colour = 1;
  bool skips_nan = false;
};

// Adds the weighted differences from the centres to `sums`. With `first` it starts them, with the
// centres themselves, and with `last` it leaves the means there.
void WeighNeighbours(const BilateralRow& row, std::span<const Neighbour> neighbours, bool first,
                     bool last, float* sums, const Prefetch& ahead);

}  // namespace sluice::cpu
