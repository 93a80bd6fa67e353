#pragma once

#include <array>
#include <cstdint>

#include "codecs/jpeg/scan_walk.h"

namespace sluice::codecs {

// What the CPU's encoder uses at some quality, for another that is to write the same file.
struct JpegTables {
  std::array<std::array<std::uint8_t, jpeg::kBlockLength>, 2>
      steps;  // Luma and chroma, row by row.
  jpeg::ScanCodes codes;
};

JpegTables JpegTablesFor(int quality);

}  // namespace sluice::codecs
