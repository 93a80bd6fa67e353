#pragma once

#include <cstdint>
#include <string_view>

// The part of each format's folder that clients link: its outline.cpp, which needs no library.
namespace sluice::codecs {

// What an image file's structure tells without decoding it.
struct Outline {
  // Of the first picture. Zero where the header does not say.
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::uint64_t channels = 1;
  // The file has all the bytes that it announces, and its checksums hold. That is known only of
  // the kinds of file that Sluice writes.
  bool whole = false;
};

// Takes any bytes, and time in proportion to them.
Outline OutlineOf(std::string_view file);

}  // namespace sluice::codecs
