#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/reference/resize.h"
#include "sluice/image.h"
#include "sluice/recipe.h"

// Sluice's semantics in plain loops over doubles, for the tests and for `sluice-bench --verify`. It
// shares no code with the back ends.
namespace sluice::reference {

// What a step makes of the samples under its taps. For the others than kSum, a tap of zero is no
// part of the window. Those of kBilateral are the weights for distance.
enum class Statistic { kSum, kMedian, kMinimum, kMaximum, kBilateral };

// result = (sum of taps * input + input_weight * input) * scale + offset
struct Step {
  int width = 1;
  int height = 1;
  int anchor_x = 0;
  int anchor_y = 0;
  std::vector<double> taps{1};
  double input_weight = 0;
  double scale = 1;
  double offset = 0;
  Border border = Border::kMirror;
  double border_value = 0;
  Statistic statistic = Statistic::kSum;
  double sigma_color = 0;
  std::optional<Resize> resize;  // In place of all the above.
};

// A centred rectangle, or the ellipse in it, with a Gaussian's weights where there is a `sigma`.
Step WindowStep(Statistic statistic, int width, int height, bool round, double sigma = 0);

struct Job {
  std::vector<Step> steps;
  bool alpha = false;  // The last channel is alpha.
  // The last step is worked out for every so many rows, and the last: large kernels take long.
  int row_stride = 1;
};

struct Comparison {
  double max_error = 0;  // From the unrounded reference, held to the output's range.
  double tolerance = 0;  // The promised error, and a half for rounding to an integer.
  std::size_t compared = 0;
  std::string worst;  // Where the largest error is, and what was expected there.

  [[nodiscard]] bool ok() const { return max_error <= tolerance; }
};

std::vector<double> ToDoubles(ConstImageView image);

// Compares `output` with what `job` makes of `input`. A NaN on one side only is an infinite error.
Comparison Compare(const Job& job, ConstImageView input, ConstImageView output);

}  // namespace sluice::reference
