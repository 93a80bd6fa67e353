#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/cuda/batch.h"

// Correlations of rank one in a row, multiplied out into one step. Along each axis a step is a
// banded matrix, and so is their product. Nothing here calls the GPU.
namespace sluice::cuda {

// One step's taps along one axis.
struct Factor {
  std::span<const float> taps;
  int anchor = 0;
  // What it reads beyond the image before it. Unset where the input's border gives the same.
  std::optional<Border> border;
};

// The weights of each place on a line, for the inputs from `reach` before it to `reach` after it.
struct BandedMatrix {
  int reach = 0;
  int size = 1;
  std::vector<double> weights;

  // Zero outside the band. A place outside the line has the nearest one's weights.
  [[nodiscard]] double At(int place, int offset) const;
};

// The product for a line of `size`, which may be 1 where no factor has a border.
BandedMatrix Multiply(std::span<const Factor> factors, int size, int reach);

struct Term {
  double gain = 1;
  std::vector<Factor> across;
  std::vector<Factor> down;
};

// The result is the sum of the terms, perhaps its absolute value, and then the epilogue. It borrows
// the passes' kernels.
struct SeparableChain {
  std::vector<Term> terms{1};  // A step that also adds its input doubles them.
  int reach = 0;
  bool uniform = true;  // The weights are the same near the image's edges as elsewhere.
  bool absolute = false;
  bool divides = false;  // Colour is weighted by alpha, and is first divided by it.
  Epilogue epilogue;
};

// Unset unless all the passes are such correlations, but for a point operation at the end.
std::optional<SeparableChain> ChainOf(std::span<const PassBatch> passes);

}  // namespace sluice::cuda
