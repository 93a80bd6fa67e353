#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

// ICC colour profiles.
namespace sluice::codecs {

// The colours that a profile is for: 1 for grey, 3 for RGB, 4 for CMYK. Nothing where it is for
// another colour space, or is cut short.
std::optional<int> ProfileColours(std::span<const std::uint8_t> icc);

// "grey", "RGB" or "CMYK".
std::string_view ColoursName(int colours);

// For a profile that has ProfileColours: whether it has just the length that its header states, and
// the padding that its version prescribes.
bool ProfileHasExactLength(std::span<const std::uint8_t> icc);

// A profile with the primaries and the gamma of Adobe RGB (1998).
std::vector<std::uint8_t> AdobeRgbProfile();

}  // namespace sluice::codecs
