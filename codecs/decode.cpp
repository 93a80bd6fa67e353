#include "codecs/codecs.h"
#include "codecs/file_view.h"
#include "codecs/orientation.h"
#include "codecs/pixels.h"
#include "codecs/readers.h"
#include "codecs/tiff_file.h"
#include "common/signature.h"

namespace sluice::codecs {
namespace {

struct Reader {
  Shape (*probe)(std::span<const std::byte> file);
  Decoded (*decode)(std::span<const std::byte> file, ChannelOrder order, ImageView pixels);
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
    default:
      break;
  }
  throw Error(Reason::kInternal, "raw pixels have no decoder");
}

Error Unrecognised(std::string_view file) {
  if (file.empty()) return {Reason::kNotAnImage, "the file is empty"};
  if (file.starts_with("Pf\n") || file.starts_with("PF\n")) {
    return Unsupported(Format::kPnm, "float samples (PFM)");
  }
  if (file.starts_with("P7\n")) return Unsupported(Format::kPnm, "a PAM header");
  return {Reason::kNotAnImage, "the file is not a JPEG, PNG, TIFF, WebP, BMP or PNM image"};
}

}  // namespace

void CheckBuffer(ImageView pixels, const Shape& probed) {
  if (pixels.shape != probed) {
    throw Error(Reason::kInternal, "the buffer does not have the shape of the file's pixels");
  }
}

std::size_t CountPages(std::span<const std::byte> file) {
  if (FormatOfContent(file) != Format::kTiff) return 1;
  return TIFFNumberOfDirectories(TiffFile(file).get());
}

FileInfo Probe(std::span<const std::byte> file) {
  const std::optional<Format> format = FormatOfContent(file);
  if (!format) throw Unrecognised(AsText(file));
  const Shape shape = ReaderOf(*format).probe(file);
  return {*format, shape, HasAlpha(shape), format == Format::kJpeg && IsPlainJpeg(file)};
}

Decoded Decode(std::span<const std::byte> file, const FileInfo& info, ChannelOrder order,
               ImageView pixels) {
  Decoded decoded = ReaderOf(info.format).decode(file, order, pixels);
  Metadata& metadata = decoded.metadata;
  if (!metadata.exif.empty()) metadata.orientation = ExifOrientation(metadata.exif);
  return decoded;
}

}  // namespace sluice::codecs
