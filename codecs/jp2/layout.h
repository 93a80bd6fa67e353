#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "codecs/codecs.h"

namespace sluice::codecs {

// The numbers by which a JP2 file names its colour space.
constexpr std::uint32_t kJp2Srgb = 16;
constexpr std::uint32_t kJp2Grey = 17;
constexpr std::uint32_t kJp2Sycc = 18;

// Where one of a pixel's channels comes from.
struct Jp2Channel {
  int component = 0;
  int bits = 8;
  bool is_signed = false;
  std::vector<std::int32_t> palette;  // Empty where the component's samples are the channel's.
};

// What the headers of a JPEG 2000 file say of its pixels. It borrows the file.
struct Jp2Layout {
  // `keep_type` is as in ProbeOptions.
  explicit Jp2Layout(std::span<const std::byte> file, bool keep_type = false);

  std::string_view boxes;  // Empty for a bare codestream.
  std::string_view stream;
  std::string_view icc;
  int components = 0;
  std::vector<Jp2Channel> channels;  // In the pixels' order.
  bool sycc = false;
  bool reversible = false;
  PageInfo page;
};

}  // namespace sluice::codecs
