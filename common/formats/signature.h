#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "sluice/image.h"

namespace sluice {

// FormatOfContent looks no further than this.
constexpr std::size_t kSignatureBytes = 32;

// The format that a file's first bytes announce. Clients use it to find the images in a folder, and
// the server to choose a codec.
std::optional<Format> FormatOfContent(std::span<const std::byte> start);

}  // namespace sluice
