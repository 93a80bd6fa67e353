#include <algorithm>

#include "codecs/codecs.h"
#include "codecs/exif.h"
#include "codecs/file_view.h"
#include "codecs/readers.h"
#include "codecs/tiff_file.h"
#include "common/formats/signature.h"

namespace sluice::codecs {
namespace {

// They must all fit one message.
constexpr std::size_t kMaxWarnings = 50;

struct Reader {
  FileInfo (*probe)(std::span<const std::byte> file);
  Decoded (*decode)(std::span<const std::byte> file, ImageView pixels);
};

Reader ReaderOf(Format format) {
  switch (format) {
    case Format::kJpeg:
      return {ProbeJpeg, DecodeJpeg};
    case Format::kPng:
      return {ProbePng, DecodePng};
    case Format::kTiff:
      return {ProbeTiff, DecodeTiff};
    case Format::kWebp:
      return {ProbeWebp, DecodeWebp};
    case Format::kBmp:
      return {ProbeBmp, DecodeBmp};
    case Format::kPnm:
      return {ProbePnm, DecodePnm};
    case Format::kFits:
      return {ProbeFits, DecodeFits};
    case Format::kNpy:
      return {ProbeNpy, DecodeNpy};
    default:
      break;
  }
  throw Error(Reason::kInternal, "raw pixels have no decoder");
}

Error Unrecognised(std::string_view file) {
  if (file.empty()) return {Reason::kNotAnImage, "the file is empty"};
  if (file.starts_with("P7\n")) return Unsupported(Format::kPnm, "a PAM header");
  return {Reason::kNotAnImage,
          "the file is not a JPEG, PNG, TIFF, WebP, BMP, PNM, FITS or .npy image"};
}

void AskForRgb(PageInfo& page) {
  if (!page.bands.cmyk()) return;
  page.bands.colours = 3;
  --page.shape.channels;
}

}  // namespace

std::size_t Metadata::bytes() const {
  constexpr std::size_t kEntryBytes = 128;  // A FITS card, or a tag without its values.
  std::size_t sum = exif.size() + icc.size() + xmp.size() + jpeg_comments.size() + png.text.size() +
                    png.colour.size();
  for (const auto& [code, tag] : tiff.tags) sum += kEntryBytes + tag.bytes.size();
  return sum + kEntryBytes * (fits.cards.size() + (fits.primary ? fits.primary->size() : 0));
}

void WarnOnce(Warnings& warnings, const std::string& warning) {
  if (warnings.size() < kMaxWarnings && std::ranges::count(warnings, warning) == 0)
    warnings.push_back(warning);
}

void CheckBuffer(ImageView pixels, const Shape& probed) {
  if (pixels.shape != probed) {
    throw Error(Reason::kInternal, "the buffer does not have the shape of the file's pixels");
  }
}

bool CheckBufferAsksForRgb(ImageView pixels, const PageInfo& probed) {
  if (pixels.shape == probed.shape) return false;
  PageInfo rgb = probed;
  AskForRgb(rgb);
  CheckBuffer(pixels, rgb.shape);
  return true;
}

void Complete(Metadata& metadata, const PageInfo& page) {
  metadata.source = page.shape;
  metadata.bands = page.bands;
  metadata.nodata = page.nodata;
  metadata.orientation = ExifOrientation(metadata.exif);
  const Resolution stated = metadata.resolution.value_or(Resolution{});
  const bool says_something =
      stated.x > 0 && stated.y > 0 && (stated.absolute || stated.x != stated.y);
  if (!says_something) metadata.resolution = ExifResolution(metadata.exif);
}

std::size_t CountPages(std::span<const std::byte> file) {
  if (FormatOfContent(file) != Format::kTiff) return 1;
  return TIFFNumberOfDirectories(TiffFile(file).get());
}

FileInfo Probe(std::span<const std::byte> file, bool keep_cmyk) {
  const std::optional<Format> format = FormatOfContent(file);
  if (!format) throw Unrecognised(AsText(file));
  FileInfo info = ReaderOf(*format).probe(file);
  info.format = *format;
  if (keep_cmyk) return info;
  AskForRgb(info);
  std::ranges::for_each(info.further_pages, AskForRgb);
  return info;
}

Decoded Decode(std::span<const std::byte> file, const FileInfo& info, ImageView pixels) {
  Decoded decoded = ReaderOf(info.format).decode(file, pixels);
  Complete(decoded.metadata, info);
  return decoded;
}

Warnings DecodeStack(std::span<const std::byte> file, const FileInfo& info, std::span<Page> pages) {
  Warnings warnings = DecodeTiffPages(file, pages);
  for (std::size_t i = 0; i < pages.size(); ++i) {
    Complete(pages[i].metadata, i == 0 ? info : info.further_pages.at(i - 1));
  }
  return warnings;
}

}  // namespace sluice::codecs
