#pragma once

#include <cstdint>
#include <vector>

#include "codecs/metadata/metadata.h"

// The colour space of a decoded page as a profile, by whichever means its file states it.
namespace sluice::codecs {

// It is small, and has the same bytes in every run.
std::vector<std::uint8_t> SrgbProfile();

// The same space gives the same bytes. Empty where the page is sRGB, states nothing, or has a
// profile that viewers ignore, as it is broken or for other colours. Throws kUnsupportedFile for a
// curve that no profile can have, as those of HDR.
std::vector<std::uint8_t> StatedProfile(const Metadata& metadata);

}  // namespace sluice::codecs
