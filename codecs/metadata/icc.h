#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/formats/icc_header.h"

// ICC colour profiles.
namespace sluice::codecs {

// "grey", "RGB" or "CMYK".
std::string_view ColoursName(int colours);

// For a profile that has ProfileColours: whether it has just the length that its header states, and
// the padding that its version prescribes.
bool ProfileHasExactLength(std::span<const std::uint8_t> icc);

// A profile with the primaries and the gamma of Adobe RGB (1998).
std::vector<std::uint8_t> AdobeRgbProfile();

}  // namespace sluice::codecs
