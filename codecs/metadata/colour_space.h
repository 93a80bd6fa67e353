#pragma once

#include <array>
#include <cstdint>
#include <vector>

// Profiles for the colour spaces that a file names by numbers.
namespace sluice::codecs {

// The x and y of red, green, blue and white.
using Chromaticities = std::array<float, 8>;
constexpr Chromaticities kSrgbChromaticities{0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329};

// In place of a gamma: sRGB's curve, which is no pure power.
constexpr double kSrgbCurve = 0;

// An ICC profile for 1 or 3 `colours`. Empty where the numbers describe no colour space.
std::vector<std::uint8_t> ProfileOf(int colours, const Chromaticities& chromaticities,
                                    double gamma);

}  // namespace sluice::codecs
