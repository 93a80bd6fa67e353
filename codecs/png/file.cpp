#include "codecs/png/file.h"

#include <libdeflate.h>
#include <png.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "codecs/support/file_view.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kPngHeaderBytes = 13;

std::string_view SoundPngData(const PngChunkView& chunk, std::string_view what) {
  if (chunk.bytes.size() < chunk.stated_size() + 12) throw CutShort(formats::kPng);
  if (!chunk.IsSound()) throw Corrupt(formats::kPng, std::string(what) + " is damaged");
  return chunk.data();
}

// Cuts the palette and the transparency to what the colour type can use.
void FitPngTables(PngFile& file) {
  const int type = file.colour_type();
  if (type != PNG_COLOR_TYPE_PALETTE) {
    const std::size_t key = type == PNG_COLOR_TYPE_GRAY ? 2 : 6;
    const bool keyed = (type & PNG_COLOR_MASK_ALPHA) == 0 && file.transparency.size() >= key;
    file.transparency = file.transparency.substr(0, keyed ? key : 0);
    file.palette = {};
    return;
  }
  const std::size_t entries = std::size_t{1} << std::min(file.bits(), 8);
  file.palette = file.palette.substr(0, 3 * std::min(entries, file.palette.size() / 3));
  file.transparency = file.transparency.substr(0, entries);
  if (file.palette.empty()) throw Corrupt(formats::kPng, "it lacks its palette");
}

}  // namespace

std::size_t PngChunkView::stated_size() const {
  return AsNumber(bytes.substr(0, 4), std::endian::big);
}

bool PngChunkView::IsSound() const {
  return bytes.size() == stated_size() + 12 &&
         libdeflate_crc32(0, &bytes[4], bytes.size() - 8) ==
             AsNumber(bytes.substr(bytes.size() - 4), std::endian::big);
}

PngChunkView TakePngChunk(std::string_view& rest) {
  const auto in_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  if (rest.size() < 8 || !std::ranges::all_of(rest.substr(4, 4), in_name)) return {};
  const std::size_t size = std::min(PngChunkView{rest}.stated_size() + 12, rest.size());
  return {std::exchange(rest, rest.substr(size)).substr(0, size)};
}

std::string PngNumber(std::size_t number) { return NumberBytes(number, 4, std::endian::big); }

std::string MakePngChunk(std::string_view name, std::string_view data) {
  const std::string chunk = PngNumber(data.size()).append(name).append(data);
  return chunk + PngNumber(libdeflate_crc32(0, &chunk[4], chunk.size() - 4));
}

PngFile::PngFile(std::span<const std::byte> file) : trailer(AsText(file).substr(8)) {
  bool ended = false;
  for (auto chunk = TakePngChunk(trailer); !chunk.bytes.empty(); chunk = TakePngChunk(trailer)) {
    const std::string_view name = chunk.name();
    ended = name == "IEND";
    if (ended) break;
    if (name == "CgBI")
      throw Unsupported(formats::kPng, "Apple's own compression, as in iOS apps,");
    if (name == "IDAT") {
      pixels.push_back(chunk);
    } else if (name == "IHDR" && pixels.empty()) {
      header = SoundPngData(chunk, "its header").substr(0, kPngHeaderBytes);
    } else if (name == "PLTE" && (pixels.empty() || palette.empty())) {
      palette = SoundPngData(chunk, "its palette");
    } else if (name == "tRNS" && chunk.IsSound()) {
      transparency = chunk.data();
    } else {
      others.push_back(chunk);
    }
  }
  if (pixels.empty() && !ended && trailer.size() < 8) throw CutShort(formats::kPng);
  if (header.size() < kPngHeaderBytes) throw Corrupt(formats::kPng, "it lacks its header");
  if (pixels.empty()) throw Corrupt(formats::kPng, "it holds no pixels");
  // There is one method of compression and one of interlacing, whatever numbers a file gives them.
  header[10] = PNG_COMPRESSION_TYPE_BASE;
  header[12] = header[12] == 0 ? PNG_INTERLACE_NONE : PNG_INTERLACE_ADAM7;
  FitPngTables(*this);
}

}  // namespace sluice::codecs
