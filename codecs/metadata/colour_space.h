#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// Profiles for the colour spaces that a file names by numbers.
namespace sluice::codecs {

// The x and y of red, green, blue and white.
using Chromaticities = std::array<float, 8>;
constexpr Chromaticities kSrgbChromaticities{0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329};

// In place of a gamma: sRGB's curve, which is no pure power.
constexpr double kSrgbCurve = 0;

// A colour space that a file states by numbers.
struct StatedColours {
  Chromaticities chromaticities = kSrgbChromaticities;
  std::optional<double> gamma = kSrgbCurve;  // Unset for a curve that no profile can have.
};

// An ICC profile for 1 or 3 `colours`. Empty where the numbers describe no colour space.
std::vector<std::uint8_t> ProfileOf(int colours, const Chromaticities& chromaticities,
                                    double gamma);

// Whether a profile gives the same colours as sRGB, or the same greys, as far as an eye can tell.
bool IsSrgbProfile(std::span<const std::uint8_t> icc);

// A colour space by the numbers of ITU-T H.273 (CICP), which AVIF and PNG use.
struct Cicp {
  int primaries = 1;
  int curve = 13;

  [[nodiscard]] Chromaticities chromaticities() const;
  // Viewers show the curves of ordinary video as sRGB's. Nothing for a curve that a profile lacks,
  // as those of HDR.
  [[nodiscard]] std::optional<double> gamma() const;
};

}  // namespace sluice::codecs
