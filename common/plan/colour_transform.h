#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "common/plan/shared_table.h"
#include "common/plan/tone.h"

namespace sluice {

// How a colour space stores light: `linear` takes a value from 0 to 1 to the light that it means.
struct TransferFunction {
  static TransferFunction Srgb();

  std::function<double(double)> linear;
  // Past 1 it is (slope * x + 1 - slope)^exponent.
  double exponent = 1;
  double slope = 1;
};

// The way from an image's colour space to the result's, as tables. Values run from 0 to 1.
struct ColourTransform {
  enum class Space { kSource, kTarget };
  using Functions = std::array<TransferFunction, 3>;

  // The nodes along each axis of a grid, which are as many as lcms2 takes.
  static constexpr int GridSide(int colours) {
    return colours == 1 ? 256 : (colours == 3 ? 33 : 17);
  }
  // No transform's tables take more.
  static constexpr std::size_t kMostBytes = std::size_t{2} << 20;

  // From sRGB to sRGB, with CMYK by the plain formula.
  static const std::shared_ptr<const ColourTransform>& Srgb();

  static std::shared_ptr<const SharedTable> CurvesOf(const Functions& source,
                                                     const Functions& target);
  // Where the three colours' curves begin among those, each Curve::kFloats after the last.
  static constexpr int FirstCurve(Space space, bool from_linear) {
    return ((space == Space::kTarget ? 2 : 0) + (from_linear ? 1 : 0)) * 3 * Curve::kFloats;
  }

  std::shared_ptr<const SharedTable> curves;
  // CMYK has no profile, so it first becomes sRGB by the plain formula.
  bool plain_ink = true;
  // Between the two spaces in linear light, row after row. Grey counts as three equal colours.
  std::array<float, 9> matrix{1, 0, 0, 0, 1, 0, 0, 0, 1};
  // Instead of that, for profiles that have no matrix: the target's stored colours at each node of
  // a grid over the source's. The first colour's axis varies slowest. May be null.
  std::shared_ptr<const SharedTable> grid;
};

}  // namespace sluice
