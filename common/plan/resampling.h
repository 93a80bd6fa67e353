#pragma once

#include <cstddef>
#include <vector>

#include "common/plan/operations.h"

namespace sluice {

// The weights that take a row or a column from one length to another. When it shrinks they widen,
// so that nothing aliases. At the ends they are cut off and renormalised.
struct ResamplingTaps {
  struct Run {
    int first = 0;  // In the input.
    int count = 0;
  };

  ResamplingTaps(Interpolation interpolation, int from, int to);

  // About the taps of one output.
  static double Count(Interpolation interpolation, int from, int to);

  // About the memory that they take.
  static std::size_t Bytes(Interpolation interpolation, int from, int to);

  int pitch = 0;               // No run is longer.
  std::vector<Run> runs;       // One for each output.
  std::vector<float> weights;  // Those of output i begin at i * pitch.
};

}  // namespace sluice
