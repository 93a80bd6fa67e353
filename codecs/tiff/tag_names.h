#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace sluice::codecs {

// What these TIFF tags hold, in a user's words: "Photoshop's layers, 2 other private tags".
std::string NameTiffTags(std::span<const std::uint16_t> codes);

}  // namespace sluice::codecs
