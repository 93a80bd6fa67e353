#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/codecs/support.h"

// Files of kinds that Sluice does not write itself, made without any of its code.
namespace sluice::codecs {

enum class JpegKind { kBaseline, kProgressive, kScanPerComponent, kRestarts, kYcck };
// Four channels are CMYK, stored as given.
std::string MakeJpeg(Picture picture, JpegKind kind);

struct TiffPage {
  // Tags of one value, on top of those for a 2x2 8-bit grey picture in one strip.
  std::map<std::uint32_t, std::uint32_t> tags;
  std::vector<std::string> blocks{"abcd"};  // Strips or tiles.
  std::vector<std::uint16_t> extra_samples;
  std::vector<std::uint16_t> palette;  // All reds, all greens, all blues.
};
std::string MakeTiff(std::vector<TiffPage> pages, bool big_endian = true);

std::string PngChunk(const std::string& name, const std::string& data);
// One row, with `chunks` between the header and the pixels.
std::string MakePng(int width, int bits, int colour_type, const std::string& row,
                    const std::string& chunks = "");

// One row. `table` is the palette or the masks.
std::string MakeBmp(int width, int bits, int compression, const std::string& table,
                    const std::string& row);

std::vector<std::uint8_t> MakeExif(int orientation);
// A valid header for `colour_space`, no tags, and noise up to `size`.
std::vector<std::uint8_t> MakeProfile(int size, const std::string& colour_space = "RGB ");

}  // namespace sluice::codecs
