#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "codecs/codecs.h"
#include "codecs/jpeg/scan.h"

namespace sluice::codecs {

struct PlainJpeg {
  PlainScan scan;
  std::array<std::array<std::uint8_t, jpeg::kBlockLength>, 3>
      steps{};  // Of each component, row by row.
  Decoded decoded;
};

// All that decoding gives but the pixels, for another decoder of those. Nothing unless the file is
// one Huffman scan of grey or YCbCr in a common sampling. Its blocks are not yet checked.
std::optional<PlainJpeg> ReadPlainJpeg(std::span<const std::byte> file);

}  // namespace sluice::codecs
