#include "codecs/metadata/colour_space.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <new>

namespace sluice::codecs {

std::vector<std::uint8_t> ProfileOf(int colours, const Chromaticities& chromaticities,
                                    double gamma) {
  if (!std::ranges::all_of(chromaticities, [](float xy) { return std::abs(xy) < 10; })) return {};
  constexpr int kSrgbForm = 4;
  constexpr std::array kSrgb{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
  const std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)> curve(
      gamma == kSrgbCurve ? cmsBuildParametricToneCurve(nullptr, kSrgbForm, kSrgb.data())
                          : cmsBuildGamma(nullptr, gamma),
      cmsFreeToneCurve);
  if (!curve) throw std::bad_alloc();

  const auto point = [&](std::size_t i) {
    return cmsCIExyY{chromaticities.at(2 * i), chromaticities.at(2 * i + 1), 1};
  };
  const cmsCIExyYTRIPLE primaries{point(0), point(1), point(2)};
  const cmsCIExyY white = point(3);
  const std::array curves{curve.get(), curve.get(), curve.get()};
  const std::unique_ptr<void, decltype(&cmsCloseProfile)> profile(
      colours == 1 ? cmsCreateGrayProfile(cmsD50_xyY(), curve.get())
                   : cmsCreateRGBProfile(&white, &primaries, curves.data()),
      cmsCloseProfile);
  cmsUInt32Number size = 0;
  if (!profile || cmsSaveProfileToMem(profile.get(), nullptr, &size) == 0) return {};
  std::vector<std::uint8_t> icc(size);
  if (cmsSaveProfileToMem(profile.get(), icc.data(), &size) == 0) return {};
  // A fixed date, 1 January 2000, so that a run gives the same bytes when it is repeated.
  constexpr std::array<std::uint8_t, 12> kDate{0x07, 0xD0, 0, 1, 0, 1};
  constexpr std::size_t kDatePlace = 24;
  std::ranges::copy(kDate, &icc.at(kDatePlace));
  return icc;
}

}  // namespace sluice::codecs
