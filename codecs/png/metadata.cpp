#include "codecs/png/metadata.h"

#include <png.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <map>

#include "codecs/codec.h"
#include "codecs/compression/inflate.h"
#include "codecs/metadata/exif.h"
#include "codecs/metadata/trailer.h"
#include "codecs/png/chunks.h"
#include "codecs/support/file_view.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// Empty where the stream is damaged, or holds more than any real metadata.
std::string InflatePngChunk(std::string_view stream) {
  return Inflate(stream, 8 << 20).value_or("");
}

// What follows the first `end`. Empty where there is none.
std::string_view AfterByte(std::string_view text, char end) {
  const std::size_t at = text.find(end);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + 1);
}

// The content of a text chunk, or of a profile's, which is laid out as a compressed text.
std::string PngContent(const PngChunkView& chunk) {
  const std::string_view rest = AfterByte(chunk.data(), '\0');
  if (chunk.name() == "tEXt") return std::string(rest);
  if (rest.size() < 2) return {};
  if (chunk.name() != "iTXt") return InflatePngChunk(rest.substr(1));
  const std::string_view text = AfterByte(AfterByte(rest.substr(2), '\0'), '\0');
  return rest[0] == 0 ? std::string(text) : InflatePngChunk(text);
}

// ImageMagick, GIMP and Exiv2 write a block as text: its name, its length, and lines of hex digits.
std::string RawProfileBytes(std::string_view text) {
  std::string digits(AfterByte(AfterByte(AfterByte(text, '\n'), '\n'), '\n'));
  std::erase_if(digits,
                [](char letter) { return letter == '\n' || letter == '\r' || letter == ' '; });
  std::string bytes;
  for (std::size_t at = 0; at + 1 < digits.size(); at += 2) {
    std::uint8_t byte = 0;
    if (std::from_chars(&digits[at], &digits[at] + 2, byte, 16).ptr != &digits[at] + 2) return {};
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

bool IsPngText(std::string_view name) { return name == "tEXt" || name == "zTXt" || name == "iTXt"; }

// A chunk that holds a block which any format can. For each block the standard's way comes first.
struct PngBlock {
  std::string_view source;  // A chunk's name, or a text's key.
  std::vector<std::uint8_t> Metadata::* block;
};
constexpr PngBlock kPngBlocks[] = {{"eXIf", &Metadata::exif},
                                   {"exIf", &Metadata::exif},
                                   {"Raw profile type exif", &Metadata::exif},
                                   {"Raw profile type APP1", &Metadata::exif},
                                   {"iCCP", &Metadata::icc},
                                   {"Raw profile type icc", &Metadata::icc},
                                   {"Raw profile type icm", &Metadata::icc},
                                   {"XML:com.adobe.xmp", &Metadata::xmp},
                                   {"Raw profile type xmp", &Metadata::xmp}};

bool IsPngBlock(const PngChunkView& chunk, const PngBlock& row) {
  const bool is_key = row.source.size() > 4;
  return is_key ? IsPngText(chunk.name()) && PngTextKey(chunk) == row.source
                : chunk.name() == row.source;
}

// Only the first chunk of each kind is inflated, as a file may hold thousands.
std::vector<std::uint8_t> ReadPngBlock(const PngFile& file,
                                       std::vector<std::uint8_t> Metadata::* block,
                                       std::string_view name, Warnings& warnings) {
  bool found = false;
  for (const PngBlock& row : kPngBlocks) {
    if (row.block != block) continue;
    const auto chunk = std::ranges::find_if(
        file.others, [&](const PngChunkView& it) { return IsPngBlock(it, row) && it.IsSound(); });
    if (chunk == file.others.end()) continue;
    found = true;
    std::string bytes =
        row.source.ends_with("If") ? std::string(chunk->data()) : PngContent(*chunk);
    if (row.source.starts_with("Raw")) bytes = RawProfileBytes(bytes);
    if (block == &Metadata::exif) {
      if (bytes.starts_with(kExifLabel)) bytes.erase(0, kExifLabel.size());
      if (!bytes.starts_with("II") && !bytes.starts_with("MM")) continue;
    }
    if (!bytes.empty()) return AsBytes(bytes);
  }
  if (found)
    warnings.push_back(std::format("the {} was dropped: it is damaged or too large", name));
  return {};
}

// The number at this place among a chunk's numbers. Zero past its end.
double PngNumberAt(std::string_view data, std::size_t index) {
  return data.size() < 4 * index + 4 ? 0 : AsNumber(data.substr(4 * index, 4), std::endian::big);
}

// Viewers take a file that names no colour space as sRGB. Green is where the common ones differ
// most.
bool IsUnlikeSrgb(std::map<std::string_view, std::string_view> colour) {
  constexpr double kOne = 100'000;
  if (colour.contains("sRGB")) return false;
  return (colour.contains("gAMA") &&
          std::abs(PngNumberAt(colour["gAMA"], 0) / kOne - 1 / 2.2) > 0.01) ||
         (colour.contains("cHRM") &&
          std::hypot(PngNumberAt(colour["cHRM"], 4) / kOne - 0.3,
                     PngNumberAt(colour["cHRM"], 5) / kOne - 0.6) > 0.01);
}

// The standard ranks cICP above a profile, that above sRGB, and that above gAMA and cHRM.
std::optional<StatedColours> PngColours(std::map<std::string_view, std::string_view> colour,
                                        bool has_profile) {
  if (colour.contains("cICP")) {
    const Cicp numbers{static_cast<std::uint8_t>(colour["cICP"][0]),
                       static_cast<std::uint8_t>(colour["cICP"][1])};
    return StatedColours{numbers.chromaticities(), numbers.gamma()};
  }
  if (has_profile) return std::nullopt;
  StatedColours stated;
  if (!IsUnlikeSrgb(colour)) return colour.contains("sRGB") ? std::optional(stated) : std::nullopt;
  constexpr double kOne = 100'000;
  if (const double power = PngNumberAt(colour["gAMA"], 0); power > 0) stated.gamma = kOne / power;
  // The chunk has white first.
  for (std::size_t i = 0; i < colour["cHRM"].size() / 4; ++i) {
    stated.chromaticities.at(i) =
        static_cast<float>(PngNumberAt(colour["cHRM"], (i + 2) % 8) / kOne);
  }
  return stated;
}

Resolution PngDensity(std::string_view data) {
  const double x = PngNumberAt(data, 0);
  const double y = PngNumberAt(data, 1);
  const bool metric = data.size() > 8 && data[8] == PNG_RESOLUTION_METER;
  return metric ? Resolution::PerMetre(x, y) : Resolution{x, y, false};
}

bool AmongPngNames(std::string_view name, std::string_view names) {
  return names.find(name) != std::string_view::npos;
}

// Pillow refuses a whole file over one of these in another length.
bool HasPngChunksLength(const PngChunkView& chunk) {
  static const std::map<std::string_view, std::size_t> lengths{
      {"gAMA", 4}, {"cHRM", 32}, {"sRGB", 1}, {"cICP", 4}, {"mDCV", 24}, {"oFFs", 9}, {"pHYs", 9}};
  return !lengths.contains(chunk.name()) || lengths.at(chunk.name()) == chunk.data().size();
}

// Empty for a chunk that nobody would miss.
std::string PngChunkLoss(std::string_view name, const PngFile& file) {
  if (name == "acTL") return kAnimationWarning;
  if (name == "caBX") return kCredentialsWarning;
  if (name == "sTER") return "the PNG's mark of a stereo pair was dropped: it is not read";
  if (AmongPngNames(name, "gmAP gdAT")) return kGainMapWarning;
  const bool alpha = (file.colour_type() & PNG_COLOR_MASK_ALPHA) != 0 || !file.transparency.empty();
  if (name == "bKGD" && alpha) {
    return "the PNG's suggested background colour was dropped: it is not read";
  }
  // These are the rest of an animation, hints to a decoder, or what filtering makes stale.
  if (AmongPngNames(name,
                    "IHDR PLTE fcTL fdAT bKGD iDOT vpAg orNT tIME sBIT hIST sPLT cLLI cLLi")) {
    return {};
  }
  return OwnDataWarning(formats::kPng);
}

}  // namespace

std::vector<std::uint8_t> PngExif(const PngFile& file) {
  Warnings unheard;
  return ReadPngBlock(file, &Metadata::exif, "EXIF", unheard);
}

Decoded ReadPngMetadata(const PngFile& file) {
  Decoded decoded{.metadata = {.lossless = true}};
  auto& [metadata, warnings] = decoded;
  metadata.exif = ReadPngBlock(file, &Metadata::exif, "EXIF", warnings);
  metadata.icc = ReadPngBlock(file, &Metadata::icc, "ICC profile", warnings);
  metadata.xmp = ReadPngBlock(file, &Metadata::xmp, "XMP", warnings);

  const auto kept = std::make_shared<PngChunks>();
  std::map<std::string_view, std::string_view> colour;
  for (const PngChunkView& chunk : file.others) {
    const std::string_view name = chunk.name();
    const auto holds = [&](const PngBlock& row) { return IsPngBlock(chunk, row); };
    if (!(chunk.IsSound() && HasPngChunksLength(chunk)) && !AmongPngNames(name, "fcTL fdAT")) {
      WarnOnce(warnings, name == "tRNS" ? "the PNG's transparency was dropped: it is damaged"
                                        : "some of the PNG's metadata was dropped: it is damaged");
    } else if (std::ranges::any_of(kPngBlocks, holds)) {
      continue;
    } else if (IsPngText(name)) {
      kept->text += chunk.bytes;
    } else if (AmongPngNames(name, "gAMA cHRM sRGB cICP mDCV")) {
      if (colour.emplace(name, chunk.data()).second) kept->colour += chunk.bytes;
    } else if (AmongPngNames(name, "oFFs sCAL pCAL")) {
      kept->measures.emplace(name, chunk.data());
    } else if (name == "pHYs") {
      metadata.resolution = PngDensity(chunk.data());
    } else if (const std::string loss = PngChunkLoss(name, file); !loss.empty()) {
      WarnOnce(warnings, loss);
    }
  }
  kept->unlike_srgb = colour.contains("cICP") || (metadata.icc.empty() && IsUnlikeSrgb(colour));
  kept->stated = PngColours(colour, !metadata.icc.empty());
  metadata.native = kept;
  WarnOfTrailer(file.trailer, AsText(metadata.xmp), warnings);
  return decoded;
}

}  // namespace sluice::codecs
