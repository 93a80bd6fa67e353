#include "codecs/tiff/reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/support/refusals.h"
#include "codecs/tiff/directories.h"
#include "codecs/tiff/hyperstack.h"
#include "codecs/tiff/pages.h"
#include "codecs/tiff/piece_reader.h"

namespace sluice::codecs {
namespace {

// libtiff has the first say, as it names what is wrong with a header.
std::vector<TiffPagePlace> PlacesIn(std::span<const std::byte> file, const ProbeOptions& options,
                                    Warnings& warnings) {
  const TiffFile tiff(file);
  return FindTiffPages(file, options, warnings);
}

FileInfo ProbeTiff(std::span<const std::byte> file, const ProbeOptions& options) {
  Warnings ignored;  // Decoding gives them again.
  const std::vector<TiffPagePlace> places = PlacesIn(file, options, ignored);
  TiffPages pages(file, places);
  FileInfo info{.device_decodable = true};
  // Tiles that reach far past the picture take time to decode that its shape does not announce.
  std::size_t spare_samples = std::size_t{4} * 8192 * 8192;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i].shift != 0) {
      info.pages.push_back(info.pages.front());
      continue;
    }
    const TiffPageReader& page = pages.Open(i, options.keep_type);
    const TiffLayout& layout = page.layout();
    spare_samples = std::min(spare_samples + 32 * layout.shape.samples(), std::size_t{1} << 59);
    if (layout.CoveredSamples() > spare_samples) {
      throw Unsupported(formats::kTiff, "tiles far larger than its picture");
    }
    spare_samples -= layout.CoveredSamples();
    info.device_decodable &= page.IsPlain(info.pages.emplace_back(page.Describe(options)));
  }
  NumberStackPages(file, places, options.volume, info.pages);
  return info;
}

Warnings DecodeTiff(std::span<const std::byte> file, std::span<Page> pages,
                    const Control& control) {
  Warnings warnings;
  const std::vector<TiffPagePlace> places = PlacesIn(file, {}, warnings);
  TiffPages stored(file, places);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    TiffPageReader& reader = stored.Open(i, KeepsType(pages[i].pixels));
    Decoded decoded = reader.Decode(pages[i], places.at(i).shift, control);
    pages[i].metadata = std::move(decoded.metadata);
    for (const std::string& warning : decoded.warnings) WarnOnce(warnings, warning);
  }
  const auto begins_volume = [](const Page& page) { return page.place && page.place->slice == 0; };
  if (pages.size() > 1 && std::ranges::all_of(pages, begins_volume))
    warnings.emplace_back(kNoDepthWarning);
  return warnings;
}

}  // namespace

std::vector<PlainTiffPage> ReadPlainTiff(std::span<const std::byte> file,
                                         std::span<const PageInfo> pages, std::size_t most_blocks,
                                         Warnings& warnings) {
  const std::vector<TiffPagePlace> places = PlacesIn(file, {}, warnings);
  TiffPages stored(file, places);
  std::vector<PlainTiffPage> plain;
  for (std::size_t i = 0; i < pages.size(); ++i) {
    TiffPageReader& reader = stored.Open(i, /*keep_type=*/false);
    if (!reader.IsPlain(pages[i])) return {};
    auto page = reader.ReadPlain(pages[i], places.at(i).shift, most_blocks, warnings);
    if (!page) return {};
    most_blocks -= page->blocks.size();
    plain.push_back(std::move(*page));
  }
  if (HasNoDepth(pages)) warnings.emplace_back(kNoDepthWarning);
  return plain;
}

const FormatReader kTiffReader{
    .probe = ProbeTiff, .decode = DecodeTiff, .open_pieces = OpenTiffPieces};

}  // namespace sluice::codecs
