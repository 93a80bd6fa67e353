#include "codecs/metadata/profile_transform.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "codecs/metadata/colour_space.h"
#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

using OpenProfile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;
using XyzMatrix = std::array<double, 9>;

// The sRGB of lcms2 itself, where there are three colours.
OpenProfile OpenOrSrgb(std::string_view icc, int colours) {
  if (icc.empty() && colours > 1) return {cmsCreate_sRGBProfile(), cmsCloseProfile};
  const std::vector<std::uint8_t> grey = ProfileOf(1, kSrgbChromaticities, kSrgbCurve);
  if (icc.empty()) icc = AsText(grey);
  return {cmsOpenProfileFromMem(icc.data(), icc.size()), cmsCloseProfile};
}

int ColoursIn(const OpenProfile& profile) {
  return cmsChannelsOfColorSpace(cmsGetColorSpace(profile.get()));
}

// It borrows the curve. lcms2 would round a table's input and output to 16 bits.
TransferFunction FunctionOf(const cmsToneCurve* curve) {
  TransferFunction function{
      [curve](double x) -> double { return cmsEvalToneCurveFloat(curve, static_cast<float>(x)); }};
  const int type = cmsGetToneCurveParametricType(curve);
  if (const int entries = static_cast<int>(cmsGetToneCurveEstimatedTableEntries(curve));
      type == 0 && entries > 1) {
    function.linear = [table = cmsGetToneCurveEstimatedTable(curve), entries](double x) {
      const int below = std::min(static_cast<int>(x * (entries - 1)), entries - 2);
      return std::lerp(table[below], table[below + 1], x * (entries - 1) - below) / 65535;
    };
  }
  constexpr double kNearOne = 0.98;
  function.exponent = std::log(function.linear(kNearOne)) / std::log(kNearOne);
  if (type > 1) {
    function.exponent = cmsGetToneCurveSegment(0, curve)->Params[0];
    function.slope = cmsGetToneCurveSegment(0, curve)->Params[1];
  }
  const auto is_sane = [](double number) { return number > 0.1 && number < 10; };
  if (!is_sane(function.exponent) || !is_sane(function.slope))
    function.exponent = function.slope = 1;
  return function;
}

// A profile that is all tables has no curves of its own, and takes sRGB's for linear light.
ColourTransform::Functions FunctionsOf(const OpenProfile& profile) {
  constexpr std::array kTags{cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag};
  ColourTransform::Functions functions;
  for (std::size_t c = 0; c < kTags.size(); ++c) {
    const auto* curve = static_cast<const cmsToneCurve*>(
        cmsReadTag(profile.get(), ColoursIn(profile) == 1 ? cmsSigGrayTRCTag : kTags.at(c)));
    functions.at(c) = curve != nullptr ? FunctionOf(curve) : TransferFunction::Srgb();
  }
  return functions;
}

// From linear RGB to XYZ. Nothing unless that and the curves are all that lcms2 would apply: it
// prefers tables, and moves a black that is not zero.
std::optional<XyzMatrix> MatrixOf(const OpenProfile& profile,
                                  const ColourTransform::Functions& functions, int direction) {
  if (ColoursIn(profile) != 3 || cmsIsCLUT(profile.get(), INTENT_PERCEPTUAL, direction) != 0 ||
      std::ranges::any_of(functions,
                          [](const TransferFunction& curve) { return curve.linear(0) > 1e-5; })) {
    return std::nullopt;
  }
  XyzMatrix matrix{};
  int column = 0;
  for (const auto tag : {cmsSigRedColorantTag, cmsSigGreenColorantTag, cmsSigBlueColorantTag}) {
    const auto* xyz = static_cast<const cmsCIEXYZ*>(cmsReadTag(profile.get(), tag));
    if (xyz == nullptr) return std::nullopt;
    matrix.at(column) = xyz->X;
    matrix.at(column + 3) = xyz->Y;
    matrix.at(column++ + 6) = xyz->Z;
  }
  return matrix;
}

// The inverse of `to` times `from`, by Cramer's rule.
std::array<float, 9> MatrixBetween(const XyzMatrix& from, const XyzMatrix& to) {
  const auto determinant = [](const XyzMatrix& m) {
    return m[0] * (m[4] * m[8] - m[5] * m[7]) - m[1] * (m[3] * m[8] - m[5] * m[6]) +
           m[2] * (m[3] * m[7] - m[4] * m[6]);
  };
  std::array<float, 9> between{};
  for (int i = 0; i < 9; ++i) {
    XyzMatrix replaced = to;
    for (int row = 0; row < 3; ++row) replaced.at(3 * row + i / 3) = from.at(3 * row + i % 3);
    between.at(i) = static_cast<float>(determinant(replaced) / determinant(to));
  }
  return between;
}

std::shared_ptr<const SharedTable> GridOf(cmsHTRANSFORM transform, int from, int to) {
  const int side = ColourTransform::GridSide(from);
  const auto nodes = static_cast<std::size_t>(std::pow(side, from));
  std::vector<std::uint16_t> inputs(nodes * from);
  for (std::size_t node = 0; node < nodes; ++node) {
    std::size_t rest = node;
    for (int c = from - 1; c >= 0; --c, rest /= side) {
      inputs[node * from + c] = std::lround(static_cast<double>(rest % side) * 65535 / (side - 1));
    }
  }
  std::vector<std::uint16_t> outputs(nodes * to);
  cmsDoTransform(transform, inputs.data(), outputs.data(), nodes);
  std::vector<float> grid(outputs.size());
  std::ranges::transform(outputs, grid.begin(), [](float level) { return level / 65535; });
  return std::make_shared<const SharedTable>(std::move(grid));
}

}  // namespace

std::shared_ptr<const ColourTransform> TransformBetween(std::string_view source, int colours,
                                                        std::string_view target) {
  if (source.empty() && target.empty()) return ColourTransform::Srgb();
  const OpenProfile from = OpenOrSrgb(source, colours);
  const OpenProfile to = OpenOrSrgb(target, 3);
  if (!from || !to) return nullptr;
  const auto words = [](const OpenProfile& profile) {
    return cmsFormatterForColorspaceOfProfile(profile.get(), 2, FALSE);
  };
  const std::unique_ptr<void, decltype(&cmsDeleteTransform)> exact(
      cmsCreateTransform(from.get(), words(from), to.get(), words(to), INTENT_PERCEPTUAL,
                         cmsFLAGS_NOOPTIMIZE),
      cmsDeleteTransform);
  if (!exact) return nullptr;

  const ColourTransform::Functions before = FunctionsOf(from);
  const ColourTransform::Functions after = FunctionsOf(to);
  ColourTransform transform{ColourTransform::CurvesOf(before, after), source.empty()};
  const std::optional<XyzMatrix> to_xyz = MatrixOf(from, before, LCMS_USED_AS_INPUT);
  const std::optional<XyzMatrix> of_target = MatrixOf(to, after, LCMS_USED_AS_OUTPUT);
  if (to_xyz && of_target) {
    transform.matrix = MatrixBetween(*to_xyz, *of_target);
  } else {
    transform.grid = GridOf(exact.get(), ColoursIn(from), ColoursIn(to));
  }
  return std::make_shared<const ColourTransform>(std::move(transform));
}

}  // namespace sluice::codecs
