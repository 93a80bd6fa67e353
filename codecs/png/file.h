#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The chunks of a PNG file. libpng refuses a file for a chunk that is out of place or too long, so
// they are found here, and libpng is given only the pixels.
namespace sluice::codecs {

// Borrows a chunk: its length, name, data and checksum, as far as the file has them.
struct PngChunkView {
  std::string_view bytes;  // At least the length and the name.

  [[nodiscard]] std::string_view name() const { return bytes.substr(4, 4); }
  [[nodiscard]] std::size_t stated_size() const;
  [[nodiscard]] std::string_view data() const { return bytes.substr(8, stated_size()); }
  // Whether it is all there, and has the right checksum.
  [[nodiscard]] bool IsSound() const;
};

// Takes the next chunk off `rest`. Its bytes are empty where what follows is no chunk.
PngChunkView TakePngChunk(std::string_view& rest);

// The four bytes of a number in a chunk, and a whole chunk.
std::string PngNumber(std::size_t number);
std::string MakePngChunk(std::string_view name, std::string_view data);

// Borrows a file. Throws unless that has a header, pixels, and a palette if it needs one.
struct PngFile {
  explicit PngFile(std::span<const std::byte> file);

  [[nodiscard]] int bits() const { return static_cast<unsigned char>(header[8]); }
  [[nodiscard]] int colour_type() const { return header[9]; }
  // Whether its rows, once unfiltered, are its pixels: whole samples, with no table and no
  // interlace.
  [[nodiscard]] bool IsPlain() const {
    return bits() >= 8 && header[12] == 0 && palette.empty() && transparency.empty();
  }

  std::string header;
  std::string_view palette;       // Of no more entries than the bits can name.
  std::string_view transparency;  // Empty, or of a length that fits the colour type.
  std::vector<PngChunkView> pixels;
  std::vector<PngChunkView> others;  // Which may be damaged.
  std::string_view trailer;
};

}  // namespace sluice::codecs
