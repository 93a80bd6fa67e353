#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "common/kernel.h"
#include "sluice/image.h"
#include "sluice/recipe.h"

namespace sluice {

// All that a plan depends on in an image. Its size is not among them.
struct ImageKind {
  SampleType type = SampleType::kU8;
  int channels = 1;
  bool alpha = false;  // The last channel is alpha, and is to be treated as such.
  SampleType output_type = SampleType::kU8;

  auto operator<=>(const ImageKind&) const = default;
};

constexpr int kNoChannel = -1;

// What a correlation reads outside the image, and how.
struct Sampling {
  Border border = Border::kMirror;
  float border_value = 0;
  bool premultiply = false;  // Colour is read times alpha, outside the image too.

  bool operator==(const Sampling&) const = default;
};

// What becomes of a correlation's sum: sum * gain + input * input_gain + offset, where a zero
// input_gain leaves the input out, even if it is NaN.
struct Finish {
  float gain = 1;
  float input_gain = 0;
  float offset = 0;
  int kept_channel = kNoChannel;  // This channel is input * kept_gain instead.
  float kept_gain = 1;

  [[nodiscard]] constexpr bool reads_input() const {
    return input_gain != 0 || kept_channel != kNoChannel;
  }
  bool operator==(const Finish&) const = default;
};

// Correlates each channel with a kernel.
struct Correlation {
  std::shared_ptr<const Kernel> kernel;
  Sampling sampling;
  Finish finish;
};

// Works on each pixel alone, after a blur of an image with alpha. Colour becomes
// colour * gain + offset, or zero where the alpha that is stored is zero.
struct AlphaResolve {
  bool divide = false;  // Colour is premultiplied: divide it by alpha first.
  float gain = 1;
  float offset = 0;
  float alpha_gain = 1;

  [[nodiscard]] constexpr float Colour(float colour, float alpha, SampleType stored_as) const {
    const float stored = alpha * alpha_gain;
    const float rounds_to_zero = stored_as == SampleType::kF32 ? 0 : 0.5F;
    if (stored <= rounds_to_zero && stored >= -rounds_to_zero) return 0;
    return (divide ? colour / alpha : colour) * gain + offset;
  }
  bool operator==(const AlphaResolve&) const = default;
};

// One reading and writing of the whole image.
struct Pass {
  int step = 0;  // Its step's place in the chain.
  SampleType input_type = SampleType::kF32;
  SampleType output_type = SampleType::kF32;
  std::variant<Correlation, AlphaResolve> operation;
};

// A chain, resolved for one kind of image into what a back end runs. Between passes the image is
// f32. Immutable once made.
struct Plan {
  ImageKind kind;
  std::string implementation;
  int steps = 0;
  std::vector<Pass> passes;

  [[nodiscard]] Shape OutputShape(const Shape& input) const {
    return input.WithType(kind.output_type);
  }
  // Whether the two differ in nothing but the values of their taps, and so can share a launch.
  [[nodiscard]] bool BatchesWith(const Plan& other) const;
};

}  // namespace sluice
