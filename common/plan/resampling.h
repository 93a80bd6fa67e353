#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "common/plan/geometry.h"
#include "common/plan/selection.h"

// The sizes and the weights of a resize.
namespace sluice {

enum class Interpolation { kLanczos, kArea, kLinear, kCubic };

// How a step changes an image's size.
struct Sizing {
  int width = 0;  // A box to fit. Zero: any.
  int height = 0;
  double factor = 0;  // Instead of a box.
  bool enlarge = true;
  bool stretch = false;   // Fills the box.
  bool covers = false;    // The smallest that covers the box, and not the largest inside it.
  int block = 0;          // Instead of a box: each square of this side becomes a pixel.
  bool in_depth = false;  // The rows are a volume's slices, and only their number changes.

  // Throws kBadStep where not one block fits.
  [[nodiscard]] Shape Apply(const Shape& shape) const;
  bool operator==(const Sizing&) const = default;
};

// Takes a row or a column from one length to another.
struct Resampling {
  Interpolation interpolation = Interpolation::kLanczos;
  int from = 1;
  int to = 1;
  int dropped = 0;  // Inputs that no output covers.
  int first = 0;    // Those of them that lie before the others.
  // A block has only these, and counts them from zero. Empty: all.
  Selection inputs{};
  Selection outputs{};

  [[nodiscard]] int count() const { return outputs.empty() ? to : outputs.count; }
  // The width of an output, in input samples.
  [[nodiscard]] double step() const { return static_cast<double>(from - dropped) / to; }
  // The width of the input that one output weighs. It grows in a shrink, so that nothing aliases.
  [[nodiscard]] double Support() const;
  [[nodiscard]] Interval InputOf(Interval written) const;

  auto operator<=>(const Resampling&) const = default;
};

// The weights of a Resampling. At the ends they are cut off and renormalised.
struct ResamplingTaps {
  // A very long line takes seconds, so it calls `checkpoint` now and then, which may throw.
  explicit ResamplingTaps(const Resampling& line, const std::function<void()>& checkpoint = [] {});

  // About the memory that they take.
  static std::size_t Bytes(const Resampling& line);

  int pitch = 0;               // No run is longer.
  std::vector<Interval> runs;  // The input of each output.
  std::vector<float> weights;  // Those of output i begin at i * pitch.
};

}  // namespace sluice
