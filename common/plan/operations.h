#pragma once

#include <limits>
#include <memory>
#include <variant>
#include <vector>

#include "common/plan/kernel.h"
#include "sluice/image.h"
#include "sluice/recipe.h"

// What a pass can do. Back ends know these, and nothing of filter names. The constexpr functions
// are for host and device code.
namespace sluice {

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
  // A quotient follows, so each sum must be exact to its own size. Transforms and running sums err
  // by the size of the image's largest sample.
  bool direct = false;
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
    const bool is_signed = stored_as == SampleType::kF32 || stored_as == SampleType::kI16;
    if (stored <= rounds_to_zero && (!is_signed || stored >= -rounds_to_zero)) return 0;
    return (divide ? colour / alpha : colour) * gain + offset;
  }
  bool operator==(const AlphaResolve&) const = default;
};

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// NOLINTNEXTLINE(misc-redundant-expression): std::isnan is not constexpr
constexpr bool IsNaN(float value) { return value != value; }
constexpr float Magnitude(float value) { return value < 0 ? -value : value; }

// Works on each sample alone: `a` of the pass's source, and `b` of its second.
struct Pointwise {
  enum class Kind {
    kSum,           // a * p + b * q, where a zero factor leaves its term out, even if that is NaN
    kLength,        // sqrt(a * a + b * b)
    kProduct,       // a * b
    kRatio,         // max(a, 0) / b, or 0 where b is
    kSharpen,       // b + p * (b - a), or b where the two differ by less than q
    kMarkMissing,   // NaN where a is p
    kFillMissing,   // p where a is NaN
    kPresence,      // 0 where a is NaN, else 1
    kRenormalize,   // a / b * p, or NaN unless b is above q
    kKeepMissing,   // NaN where b is
    kStoreMissing,  // p where a is NaN but b is not; a value within q of p moves to one beside p
  };

  Kind kind = Kind::kSum;
  float p = 1;
  float q = 0;
  float least = 0;  // For kStoreMissing: the range of an integer output.
  float most = 0;
  // These follow, in this order.
  bool absolute = false;
  float gain = 1;
  float offset = 0;
  int kept_channel = kNoChannel;  // This channel is a or b, times kept_gain, instead.
  bool keeps_a = true;
  float kept_gain = 1;

  // A back end brings its own square root.
  template <class Sqrt>
  [[nodiscard]] constexpr float Apply(float a, float b, int channel, Sqrt sqrt) const {
    if (channel == kept_channel) return (keeps_a ? a : b) * kept_gain;
    const float value = kind == Kind::kLength ? sqrt(a * a + b * b) : Combine(a, b);
    return (absolute ? Magnitude(value) : value) * gain + offset;
  }
  bool operator==(const Pointwise&) const = default;

 private:
  [[nodiscard]] constexpr float Combine(float a, float b) const {
    switch (kind) {
      case Kind::kProduct:
        return a * b;
      case Kind::kRatio:
        return b == 0 && !IsNaN(a) ? 0 : (a < 0 ? 0 : a) / b;
      case Kind::kSharpen:
        return Magnitude(b - a) < q ? b : b + p * (b - a);
      case Kind::kMarkMissing:
        return IsMarked(a) ? kNaN : a;
      case Kind::kFillMissing:
        return IsNaN(a) ? p : a;
      case Kind::kPresence:
        return IsNaN(a) ? 0 : 1;
      case Kind::kRenormalize:
        return b > q ? a / b * p : kNaN;
      case Kind::kKeepMissing:
        return IsNaN(b) ? b : a;
      case Kind::kStoreMissing:
        return Stored(a, b);
      default:
        return (p == 0 ? 0 : a * p) + (q == 0 ? 0 : b * q);
    }
  }

  // Files often name the largest float with six digits only.
  [[nodiscard]] constexpr bool IsMarked(float value) const {
    constexpr float kNearlyLargest = 3.4028e38F;
    return value == p || (Magnitude(p) > kNearlyLargest && Magnitude(value / p - 1) < 1e-5F);
  }

  [[nodiscard]] constexpr float Stored(float a, float b) const {
    if (IsNaN(a)) return q == 0 && (IsNaN(b) || IsMarked(b)) ? b : p;
    if (q == 0 && a == p) return p == 0 ? std::numeric_limits<float>::min() : p * (1 - 0x1p-23F);
    const float held = a < least ? least : (a > most ? most : a);
    if (q == 0 || Magnitude(held - p) > q) return a;
    return p == most || (held < p && p > least) ? p - 1 : p + 1;
  }
};

// A window of odd sides, centred on the output sample.
struct Footprint {
  int width = 1;
  int height = 1;
  bool round = false;  // Only the ellipse that touches the middle of each side.

  // How far each row reaches to either side, from the centre's row outwards.
  [[nodiscard]] std::vector<int> Reaches() const;
  bool operator==(const Footprint&) const = default;
};

// Median and Extremum write the type that they read, which can hold a constant border's value. A
// NaN in the window makes the result NaN.

struct Median {
  Footprint window;  // Not round.
  Sampling sampling;
  // Leaves NaNs out instead. Of an even count the result is the mean of the middle two.
  bool skips_nan = false;

  bool operator==(const Median&) const = default;
};

struct Extremum {
  Footprint window;
  Sampling sampling;
  bool maximum = true;

  bool operator==(const Extremum&) const = default;
};

// The mean of a round window, with weights exp(-r^2 / 2 sigma_space^2 - d^2 / 2 sigma_color^2) at a
// distance r. `d` is the difference from the centre's sample, or where the image has three or four
// channels, for the first three of them the sum of their absolute differences.
struct Bilateral {
  Footprint window;
  Sampling sampling;
  float sigma_space = 1;
  float sigma_color = 1;
  bool skips_nan = false;  // A NaN gets no weight, and each channel is taken alone.

  [[nodiscard]] static constexpr bool IsJoint(int channel, int channels, bool skipping) {
    return !skipping && channel < 3 && (channels == 3 || channels == 4);
  }
  bool operator==(const Bilateral&) const = default;
};

enum class Interpolation { kLanczos, kArea, kLinear };

// How a step changes an image's size.
struct Sizing {
  int width = 0;  // A box to fit. Zero: any.
  int height = 0;
  double factor = 0;  // Instead of a box.
  bool enlarge = true;
  bool stretch = false;  // Fills the box.

  [[nodiscard]] Shape Apply(const Shape& shape) const;
  bool operator==(const Sizing&) const = default;
};

// Changes one side to that of the pass's second, sized. resampling.h has the weights.
struct Resample {
  Sizing sizing;
  Interpolation interpolation = Interpolation::kLanczos;
  bool vertical = true;
  bool premultiply = false;

  bool operator==(const Resample&) const = default;
};

using Operation =
    std::variant<Correlation, AlphaResolve, Pointwise, Median, Extremum, Bilateral, Resample>;

}  // namespace sluice
