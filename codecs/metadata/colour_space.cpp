#include "codecs/metadata/colour_space.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <new>
#include <utility>

namespace sluice::codecs {
namespace {

using LcmsCurve = std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)>;
using LcmsProfile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;

LcmsCurve LcmsCurveOf(double gamma) {
  constexpr int kSrgbForm = 4;
  constexpr std::array kSrgb{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
  LcmsCurve curve(gamma == kSrgbCurve
                      ? cmsBuildParametricToneCurve(nullptr, kSrgbForm, kSrgb.data())
                      : cmsBuildGamma(nullptr, gamma),
                  cmsFreeToneCurve);
  if (!curve) throw std::bad_alloc();
  return curve;
}

// Programs show a profile by its description.
void DescribeAsSrgb(cmsHPROFILE profile) {
  const std::unique_ptr<cmsMLU, decltype(&cmsMLUfree)> text(cmsMLUalloc(nullptr, 1), cmsMLUfree);
  if (!text || cmsMLUsetASCII(text.get(), "en", "US", "sRGB") == 0 ||
      cmsWriteTag(profile, cmsSigProfileDescriptionTag, text.get()) == 0) {
    throw std::bad_alloc();
  }
}

constexpr double kUnseenDifference = 0.001;

bool HasSrgbCurve(cmsHPROFILE profile, cmsTagSignature tag) {
  const auto* curve = static_cast<const cmsToneCurve*>(cmsReadTag(profile, tag));
  const LcmsCurve srgb = LcmsCurveOf(kSrgbCurve);
  return curve != nullptr &&
         std::ranges::all_of(std::array{0.F, 0.05F, 0.1F, 0.25F, 0.5F, 0.75F, 1.F}, [&](float at) {
           return std::abs(cmsEvalToneCurveFloat(curve, at) -
                           cmsEvalToneCurveFloat(srgb.get(), at)) < kUnseenDifference;
         });
}

bool HasColourant(cmsHPROFILE profile, cmsTagSignature tag, const cmsCIEXYZ& wanted) {
  const auto* found = static_cast<const cmsCIEXYZ*>(cmsReadTag(profile, tag));
  return found != nullptr && std::hypot(found->X - wanted.X, found->Y - wanted.Y,
                                        found->Z - wanted.Z) < kUnseenDifference;
}

}  // namespace

std::vector<std::uint8_t> ProfileOf(int colours, const Chromaticities& chromaticities,
                                    double gamma) {
  if (!std::ranges::all_of(chromaticities, [](float xy) { return std::abs(xy) < 10; })) return {};
  const LcmsCurve curve = LcmsCurveOf(gamma);
  const auto point = [&](std::size_t i) {
    return cmsCIExyY{chromaticities.at(2 * i), chromaticities.at(2 * i + 1), 1};
  };
  const cmsCIExyYTRIPLE primaries{point(0), point(1), point(2)};
  const cmsCIExyY white = point(3);
  const std::array curves{curve.get(), curve.get(), curve.get()};
  const LcmsProfile profile(colours == 1 ? cmsCreateGrayProfile(cmsD50_xyY(), curve.get())
                                         : cmsCreateRGBProfile(&white, &primaries, curves.data()),
                            cmsCloseProfile);
  if (!profile) return {};
  if (gamma == kSrgbCurve && chromaticities == kSrgbChromaticities) DescribeAsSrgb(profile.get());
  cmsUInt32Number size = 0;
  if (cmsSaveProfileToMem(profile.get(), nullptr, &size) == 0) return {};
  std::vector<std::uint8_t> icc(size);
  if (cmsSaveProfileToMem(profile.get(), icc.data(), &size) == 0) return {};
  // A fixed date, 1 January 2000, so that a run gives the same bytes when it is repeated.
  constexpr std::array<std::uint8_t, 12> kDate{0x07, 0xD0, 0, 1, 0, 1};
  constexpr std::size_t kDatePlace = 24;
  std::ranges::copy(kDate, &icc.at(kDatePlace));
  return icc;
}

bool IsSrgbProfile(std::span<const std::uint8_t> icc) {
  const LcmsProfile owner(icc.empty() ? nullptr : cmsOpenProfileFromMem(icc.data(), icc.size()),
                          cmsCloseProfile);
  cmsHPROFILE profile = owner.get();
  // A table overrules the colourants and the curves.
  if (profile == nullptr || cmsIsTag(profile, cmsSigAToB0Tag) != 0) return false;
  if (cmsGetColorSpace(profile) == cmsSigGrayData) return HasSrgbCurve(profile, cmsSigGrayTRCTag);
  return HasColourant(profile, cmsSigRedColorantTag, {0.4361, 0.2225, 0.0139}) &&
         HasColourant(profile, cmsSigGreenColorantTag, {0.3851, 0.7169, 0.0971}) &&
         HasColourant(profile, cmsSigBlueColorantTag, {0.1431, 0.0606, 0.7141}) &&
         std::ranges::all_of(std::array{cmsSigRedTRCTag, cmsSigGreenTRCTag, cmsSigBlueTRCTag},
                             [&](cmsTagSignature tag) { return HasSrgbCurve(profile, tag); });
}

Chromaticities Cicp::chromaticities() const {
  static constexpr std::pair<int, Chromaticities> kKnown[] = {
      {4, {0.67, 0.33, 0.21, 0.71, 0.14, 0.08, 0.31, 0.316}},
      {5, {0.64, 0.33, 0.29, 0.6, 0.15, 0.06, 0.3127, 0.329}},
      {6, {0.63, 0.34, 0.31, 0.595, 0.155, 0.07, 0.3127, 0.329}},
      {7, {0.63, 0.34, 0.31, 0.595, 0.155, 0.07, 0.3127, 0.329}},
      {8, {0.681, 0.319, 0.243, 0.692, 0.145, 0.049, 0.31, 0.316}},
      {9, {0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329}},
      {10, {1, 0, 0, 1, 0, 0, 0.3333, 0.3333}},
      {11, {0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.314, 0.351}},
      {12, {0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329}},
      {22, {0.63, 0.34, 0.295, 0.605, 0.155, 0.077, 0.3127, 0.329}}};
  for (const auto& [number, known] : kKnown) {
    if (number == primaries) return known;
  }
  return kSrgbChromaticities;
}

std::optional<double> Cicp::gamma() const {
  enum { kNtsc = 4, kPal = 5, kLinear = 8, kLog, kWideLog, kPq = 16, kCinema, kHlg };
  switch (curve) {
    case kNtsc:
      return 2.2;
    case kPal:
      return 2.8;
    case kLinear:
      return 1;
    case kLog:
    case kWideLog:
    case kPq:
    case kCinema:
    case kHlg:
      return std::nullopt;
    default:
      return kSrgbCurve;
  }
}

}  // namespace sluice::codecs
