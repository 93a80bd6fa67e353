#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/codecs/device/test_device.h"

// Seeded pictures that compress in different ways, and files of them that other libraries wrote.
namespace sluice::codecs {

enum class Content { kNoise, kPhotograph, kFlat, kLabels, kText };
constexpr std::array kContents{Content::kNoise, Content::kPhotograph, Content::kFlat,
                               Content::kLabels, Content::kText};

HostPages Draw(Content content, const Shape& shape, int pages = 1);

// As zlib is told to compress.
struct ZlibSettings {
  int level = 6;
  int strategy = 0;
  int memory = 8;  // Less makes shorter blocks.
};

// By libpng, which chooses each row's filter from the mask `filters`.
std::string PngByLibpng(const HostPages& image, int filters, const ZlibSettings& zlib = {});

struct TiffSettings {
  std::uint32_t compression = 1;
  std::uint32_t predictor = 1;
  std::uint32_t rows = 16;       // Of a strip or a tile.
  std::uint32_t tile_width = 0;  // Zero: strips.
  bool planar = false;
  bool big_endian = false;
  std::uint32_t level = 0;  // Of Deflate. Zero: the default.
};

std::string TiffByLibtiff(const HostPages& image, const TiffSettings& settings);

// The first page's samples, by those libraries alone.
std::string ReadByLibpng(const std::string& file);

}  // namespace sluice::codecs
