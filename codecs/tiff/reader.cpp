#include "codecs/tiff/reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/support/file_view.h"
#include "codecs/support/refusals.h"
#include "codecs/tiff/description.h"
#include "codecs/tiff/directories.h"
#include "codecs/tiff/hyperstack.h"
#include "codecs/tiff/page_reader.h"

namespace sluice::codecs {
namespace {

class TiffPages {
 public:
  TiffPages(std::span<const std::byte> file, const ProbeOptions& options, Warnings& warnings)
      : tiff_(file), tags_(AsText(file)), places_(FindTiffPages(file, options, warnings)) {
    // Only the first page has the description that makes a stack a measurement.
    const std::string description =
        TextIn(TagReader(AsText(file)).Read(places_.front().directory), TIFFTAG_IMAGEDESCRIPTION);
    calibrated_ = IsImageJ(description) || IsOme(description);
  }

  [[nodiscard]] const std::vector<TiffPagePlace>& places() const { return places_; }
  // The planes of one directory share a reader, and are opened in order.
  TiffPageReader& Open(std::size_t page, bool keep_type) {
    const TiffPagePlace& place = places_.at(page);
    return reader_ && place.shift != 0
               ? *reader_
               : reader_.emplace(tiff_, tags_, place, calibrated_, keep_type);
  }

 private:
  TiffFile tiff_;
  TagReader tags_;
  std::vector<TiffPagePlace> places_;
  bool calibrated_ = false;
  std::optional<TiffPageReader> reader_;
};

FileInfo ProbeTiff(std::span<const std::byte> file, const ProbeOptions& options) {
  Warnings ignored;  // Decoding gives them again.
  TiffPages pages(file, options, ignored);
  FileInfo info{.device_decodable = true};
  // Tiles that reach far past the picture take time to decode that its shape does not announce.
  std::size_t spare_samples = std::size_t{4} * 8192 * 8192;
  for (std::size_t i = 0; i < pages.places().size(); ++i) {
    if (pages.places()[i].shift != 0) {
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
  NumberStackChannels(file, pages.places(), info.pages);
  return info;
}

Warnings DecodeTiff(std::span<const std::byte> file, std::span<Page> pages,
                    const Control& control) {
  Warnings warnings;
  TiffPages stored(file, {}, warnings);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    TiffPageReader& reader = stored.Open(i, KeepsType(pages[i].pixels));
    Decoded decoded = reader.Decode(pages[i], stored.places().at(i).shift, control);
    pages[i].metadata = std::move(decoded.metadata);
    for (const std::string& warning : decoded.warnings) WarnOnce(warnings, warning);
  }
  return warnings;
}

}  // namespace

std::vector<PlainTiffPage> ReadPlainTiff(std::span<const std::byte> file,
                                         std::span<const PageInfo> pages, std::size_t most_blocks,
                                         Warnings& warnings) {
  TiffPages stored(file, {}, warnings);
  std::vector<PlainTiffPage> plain;
  for (std::size_t i = 0; i < pages.size(); ++i) {
    TiffPageReader& reader = stored.Open(i, /*keep_type=*/false);
    if (!reader.IsPlain(pages[i])) return {};
    auto page = reader.ReadPlain(pages[i], stored.places().at(i).shift, most_blocks, warnings);
    if (!page) return {};
    most_blocks -= page->blocks.size();
    plain.push_back(std::move(*page));
  }
  return plain;
}

const FormatReader kTiffReader{ProbeTiff, DecodeTiff};

}  // namespace sluice::codecs
