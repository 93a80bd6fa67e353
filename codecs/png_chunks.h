#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "codecs/codecs.h"

// The chunks of a PNG that need no inflating, wherever in the file they lie.
namespace sluice::codecs {

constexpr std::string_view kPngXmpKey{"XML:com.adobe.xmp\0", 18};

int PngOrientation(std::span<const std::byte> file);

// Copies text and colour spaces as they are, and warns of what no part of Sluice reads.
void KeepPngChunks(std::span<const std::byte> file, Decoded& decoded);

}  // namespace sluice::codecs
