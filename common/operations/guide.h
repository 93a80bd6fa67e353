#pragma once

#include "common/base/arithmetic.h"
#include "common/base/host_device.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// The work on single pixels in He's guided filter, with the image as its own guide. There is a mean
// over the window after each of the first two stages.
//
// With the window's mean m and covariance S, let N = eps (S + eps)^-1. The result is
// in - (mean(N) in - mean(N m)). For three colours N is a symmetric matrix, and otherwise a number.
struct Guide {
  enum class Stage {
    kMoments,       // The samples, and then their products.
    kCoefficients,  // N m, and then N.
    kResult         // The first input is the image, and the second the mean coefficients.
  };

  Stage stage = Stage::kMoments;
  int guided = 1;  // The channels after these are copied.
  bool joint = false;
  float eps = 1;
  float centre = 0;  // Is taken from every sample, so that less is lost in the covariance.

  // Where the product of two of three colours lies.
  static constexpr int PairOf(int one, int other) {
    return one == other ? 3 + one : 5 + one + other;
  }

  static constexpr bool kPerPixel = true;
  template <class Pixel>
  SLUICE_HOST_DEVICE void Write(const Pixel& pixel) const {
    joint ? WriteJoint(pixel) : WriteAlone(pixel);
    for (int c = guided; c < pixel.channels && stage == Stage::kResult; ++c)
      pixel.Out(c, pixel.In(c));
  }

  template <class Pixel>
  SLUICE_HOST_DEVICE void WriteAlone(const Pixel& pixel) const {
    for (int c = 0; c < guided; ++c) {
      const float value = pixel.In(c);
      if (stage == Stage::kMoments) {
        pixel.Out(c, value - centre);
        pixel.Out(guided + c, (value - centre) * (value - centre));
      } else if (stage == Stage::kCoefficients) {
        const float n = eps / AtLeastEps(pixel.In(guided + c) - value * value + eps);
        pixel.Out(c, n * value);
        pixel.Out(guided + c, n);
      } else {
        pixel.Out(c, value - (pixel.Second(guided + c) * (value - centre) - pixel.Second(c)));
      }
    }
  }

  template <class Pixel>
  SLUICE_HOST_DEVICE void WriteJoint(const Pixel& pixel) const {
    float in[3] = {pixel.In(0), pixel.In(1), pixel.In(2)};
    if (stage == Stage::kCoefficients) return WriteInverse(pixel, in);
    const bool missing = IsNaN(in[0] + in[1] + in[2]);
    for (float& value : in) value = missing ? kNaN : value - centre;
    for (int c = 0; c < 3; ++c) {
      if (stage == Stage::kMoments) {
        pixel.Out(c, in[c]);
        for (int other = c; other < 3; ++other) pixel.Out(PairOf(c, other), in[c] * in[other]);
      } else {
        float detail = -pixel.Second(c);
        for (int other = 0; other < 3; ++other)
          detail += pixel.Second(PairOf(c, other)) * in[other];
        pixel.Out(c, pixel.In(c) - detail);
      }
    }
  }

  // By the factors L D L', as colours rise and fall together, and a determinant would cancel out.
  template <class Pixel>
  SLUICE_HOST_DEVICE void WriteInverse(const Pixel& pixel, const float (&mean)[3]) const {
    const auto s = [&](int i, int j) { return pixel.In(PairOf(i, j)) - mean[i] * mean[j]; };
    const float d0 = AtLeastEps(s(0, 0) + eps);
    const float l10 = s(0, 1) / d0;
    const float l20 = s(0, 2) / d0;
    const float d1 = AtLeastEps(s(1, 1) + eps - l10 * l10 * d0);
    const float l21 = (s(1, 2) - l20 * l10 * d0) / d1;
    const float d2 = AtLeastEps(s(2, 2) + eps - l20 * l20 * d0 - l21 * l21 * d1);
    const float inverse[3][3] = {{1, 0, 0}, {-l10, 1, 0}, {l21 * l10 - l20, -l21, 1}};
    const float weights[3] = {eps / d0, eps / d1, eps / d2};
    for (int i = 0; i < 3; ++i) {
      float product = 0;
      for (int j = 0; j < 3; ++j) {
        float n = 0;
        for (int k = 0; k < 3; ++k) n += inverse[k][i] * weights[k] * inverse[k][j];
        if (j >= i) pixel.Out(PairOf(i, j), n);
        product += n * mean[j];
      }
      pixel.Out(i, product);
    }
  }

  // Only rounding takes a pivot lower.
  [[nodiscard]] constexpr float AtLeastEps(float pivot) const { return pivot < eps ? eps : pivot; }

  static constexpr Traits kTraits{Traits::SecondInput::kPixels, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  [[nodiscard]] Channels OutputChannels(const Channels& input) const {
    return stage == Stage::kMoments ? Channels{joint ? 9 : 2 * guided} : input;
  }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  static ValueChange Values(const ValueChange& input, const ValueChange& /*second*/) {
    return Computed(input.levels);
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {32 * CountSamples(output)};
  }

  bool operator==(const Guide&) const = default;
};

}  // namespace sluice
