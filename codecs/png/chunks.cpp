#include "codecs/png/chunks.h"

#include <libdeflate.h>

#include <format>
#include <utility>

#include "codecs/codec.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/file_view.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// Takes the next whole chunk off `rest`. Empty at IEND, or where no whole chunk is left.
std::string_view TakeChunk(std::string_view& rest) {
  if (rest.size() < 12 || rest.substr(4, 4) == "IEND") return {};
  const std::size_t size = std::size_t{12} + AsNumber(rest.substr(0, 4), std::endian::big);
  if (size > rest.size()) return {};
  return std::exchange(rest, rest.substr(size)).substr(0, size);
}

bool HasItsChecksum(std::string_view chunk) {
  return libdeflate_crc32(0, &chunk[4], chunk.size() - 8) ==
         AsNumber(chunk.substr(chunk.size() - 4), std::endian::big);
}

}  // namespace

std::vector<std::uint8_t> PngExif(std::span<const std::byte> file) {
  std::string_view rest = AsText(file).substr(8);
  for (auto chunk = TakeChunk(rest); !chunk.empty(); chunk = TakeChunk(rest)) {
    if (chunk.substr(4, 4) != "eXIf" || !HasItsChecksum(chunk)) continue;
    std::string_view exif = chunk.substr(8, chunk.size() - 12);
    if (exif.starts_with(kExifLabel)) exif.remove_prefix(kExifLabel.size());
    if (exif.starts_with("II") || exif.starts_with("MM")) return AsBytes(exif);
  }
  return {};
}

PngChunks ReadPngChunks(std::span<const std::byte> file, Warnings& warnings) {
  PngChunks kept;
  std::string_view rest = AsText(file).substr(8);
  for (auto chunk = TakeChunk(rest); !chunk.empty(); chunk = TakeChunk(rest)) {
    const std::string_view name = chunk.substr(4, 4);
    const auto among = [&](std::string_view names) {
      return names.find(name) != std::string_view::npos;
    };
    if (among("tEXt zTXt iTXt")) {
      if (!chunk.substr(8).starts_with(kPngXmpKey)) kept.text += chunk;
    } else if (among("gAMA cHRM sRGB cICP mDCV")) {
      kept.colour += chunk;
      kept.unlike_srgb |= name == "cICP";
    } else if (name == "acTL") {
      WarnOnce(warnings, kAnimationWarning);
    } else if (!among("IHDR PLTE IDAT tRNS iCCP eXIf pHYs fcTL fdAT") &&
               !among("tIME sBIT hIST sPLT cLLI iDOT")) {
      // The second list is what filtering makes stale.
      WarnOnce(warnings, std::format("the PNG's {} chunk was dropped", Printable(name)));
    }
  }
  return kept;
}

const FormatInfo& PngChunks::format() const { return formats::kPng; }

std::size_t PngChunks::bytes() const { return text.size() + colour.size(); }

void PngChunks::Remove(const Strip& strip) {
  if (strip.exif) text.clear();
  if (!strip.icc) return;
  colour.clear();
  unlike_srgb = false;
}

// A gamma and sRGB's curve apply to grey too. The other colour chunks name red, green and blue.
void PngChunks::Follow(const PageChange& change, Warnings& warnings) {
  if (!change.changes_colours() || change.layout.colours != 1) return;
  std::string kept;
  std::string_view rest = colour;
  for (auto chunk = TakeChunk(rest); !chunk.empty(); chunk = TakeChunk(rest)) {
    if (chunk.substr(4, 4) == "gAMA" || chunk.substr(4, 4) == "sRGB") kept += chunk;
  }
  if (unlike_srgb && kept != colour) {
    warnings.emplace_back("the PNG's colour space was dropped: the result is grey");
  }
  colour = std::move(kept);
}

// No chunk that is kept has a direction.
void PngChunks::FollowTurn(Warnings& /*warnings*/) {}

void PngChunks::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  if (!text.empty()) warnings.push_back(NotWritten("PNG's text", written));
  if (unlike_srgb) warnings.push_back(NotWritten("PNG's gamma or colour space", written));
}

}  // namespace sluice::codecs
