#include "codecs/png_chunks.h"

#include <format>
#include <utility>

#include "codecs/exif.h"
#include "codecs/file_view.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// Takes the next whole chunk off `rest`. Empty at the picture's end, or the file's.
std::string_view TakeChunk(std::string_view& rest) {
  if (rest.size() < 12 || rest.substr(4, 4) == "IEND") return {};
  const std::size_t size = std::size_t{12} + AsNumber(rest.substr(0, 4), std::endian::big);
  if (size > rest.size()) return {};
  return std::exchange(rest, rest.substr(size)).substr(0, size);
}

}  // namespace

int PngOrientation(std::span<const std::byte> file) {
  std::string_view rest = AsText(file).substr(8);
  for (auto chunk = TakeChunk(rest); !chunk.empty(); chunk = TakeChunk(rest)) {
    if (chunk.substr(4, 4) == "eXIf") return ExifOrientation(AsBytes(chunk.substr(8)));
  }
  return 1;
}

void KeepPngChunks(std::span<const std::byte> file, Decoded& decoded) {
  PngChunks& kept = decoded.metadata.png;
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
      WarnOnce(decoded.warnings, "only the first frame of the animation was kept");
    } else if (!among("IHDR PLTE IDAT tRNS iCCP eXIf pHYs fcTL fdAT") &&
               !among("tIME sBIT hIST sPLT cLLI iDOT")) {
      // The second list is what filtering makes stale.
      WarnOnce(decoded.warnings, std::format("the PNG's {} chunk was dropped", Printable(name)));
    }
  }
}

}  // namespace sluice::codecs
