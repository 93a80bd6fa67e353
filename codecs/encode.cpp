#include <format>
#include <limits>

#include "codecs/codecs.h"
#include "codecs/file_view.h"
#include "codecs/jpeg_segments.h"
#include "codecs/orientation.h"
#include "codecs/pixels.h"
#include "codecs/writers.h"
#include "common/names.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kAnySize = std::numeric_limits<std::size_t>::max();
// OpenCV counts the bytes of these files in an int, padding included.
constexpr std::size_t kOpenCvMaxBytes = std::size_t{1} << 29;

// What a format holds besides u8 grey and colour, and who writes it.
struct Writer {
  decltype(&WritePng) write = WriteWithOpenCv;
  bool u16 = false;
  bool signed_and_float = false;
  bool alpha = false;
  bool grey_profile = true;
  int max_side = std::numeric_limits<int>::max();
  std::size_t max_bytes = kAnySize;
  std::size_t max_exif = 0;
  std::size_t max_icc = 0;
  std::size_t max_xmp = 0;
};

Writer WriterOf(Format format) {
  switch (format) {
    case Format::kJpeg:
      return {.max_side = 65500,
              .max_exif = kJpegMaxExifBytes,
              .max_icc = kJpegMaxIccBytes,
              .max_xmp = kJpegMaxXmpBytes};
    case Format::kPng:
      return {.write = WritePng,
              .u16 = true,
              .alpha = true,
              .max_exif = kAnySize,
              .max_icc = kAnySize,
              .max_xmp = kAnySize};
    case Format::kTiff:
      return {.write = WriteTiff,
              .u16 = true,
              .signed_and_float = true,
              .alpha = true,
              .max_icc = kAnySize,
              .max_xmp = kAnySize};
    case Format::kWebp:
      return {.alpha = true,
              .grey_profile = false,
              .max_side = 16383,
              .max_exif = kAnySize,
              .max_icc = kAnySize,
              .max_xmp = kAnySize};
    case Format::kBmp:
      return {.alpha = true, .max_bytes = kOpenCvMaxBytes};
    case Format::kPnm:
      return {.u16 = true, .max_bytes = kOpenCvMaxBytes};
    default:
      break;
  }
  throw Error(Reason::kInternal, "raw pixels have no encoder");
}

[[noreturn]] void CannotHold(Format format, std::string_view what) {
  throw Error(Reason::kFormatCannotHold, std::format("{} cannot hold {}", Title(format), what));
}

// Viewers ignore a profile that is cut short or for other channels.
bool ProfileFits(std::string_view icc, bool grey, Format format) {
  constexpr std::size_t kHeaderBytes = 132;
  constexpr std::size_t kTagBytes = 12;
  if (icc.size() < kHeaderBytes || icc.substr(16, 4) != (grey ? "GRAY" : "RGB ")) return false;
  const std::size_t size = AsNumber(icc.substr(0, 4), std::endian::big);
  const std::size_t version = AsNumber(icc.substr(8, 1), std::endian::big);
  const std::size_t tags = AsNumber(icc.substr(128, 4), std::endian::big);
  if (size > icc.size() || size < kHeaderBytes + tags * kTagBytes) return false;
  // libpng also holds a profile to the padding that its version prescribes.
  return format != Format::kPng || (size == icc.size() && (version < 4 || size % 4 == 0));
}

// The part of `metadata` that the file can carry, with a warning for each other part.
Metadata Carried(Metadata metadata, const Shape& shape, Format format,
                 std::vector<std::string>& warnings) {
  const Writer writer = WriterOf(format);
  const auto limit = [&](std::vector<std::uint8_t>& block, std::size_t most, const char* name) {
    if (block.size() <= most) return;
    warnings.push_back(std::format("the {} was dropped: {} {}", name,
                                   most == 0 ? "it is not written to" : "it is too large for",
                                   Title(format)));
    block.clear();
  };
  limit(metadata.exif, writer.max_exif, "EXIF");
  limit(metadata.icc, writer.max_icc, "ICC profile");
  limit(metadata.xmp, writer.max_xmp, "XMP");
  const bool grey = IsGrey(shape) && writer.grey_profile;
  if (!metadata.icc.empty() && !ProfileFits(AsText(metadata.icc), grey, format)) {
    warnings.push_back(std::format("the ICC profile was dropped: it is not a valid {} profile",
                                   grey ? "grey" : "RGB"));
    metadata.icc.clear();
  }
  return metadata;
}

bool LosesOrientation(const Metadata& metadata, const Metadata& carried) {
  return metadata.orientation != 1 && ExifOrientation(carried.exif) == 1;
}

}  // namespace

void CheckFormatHolds(Format format, SampleType type) {
  if (format == Format::kRaw || type == SampleType::kU8) return;
  const Writer writer = WriterOf(format);
  if (type == SampleType::kU16 ? writer.u16 : writer.signed_and_float) return;
  CannotHold(format, std::format("{} samples; use --type {}, or --format tif", Name(type),
                                 writer.u16 ? "u8 or u16" : "u8"));
}

SampleType StoredType(Format format, const Shape& shape, std::optional<SampleType> asked) {
  if (format == Format::kRaw) return asked.value_or(shape.type);
  const Writer writer = WriterOf(format);
  const bool narrowed = shape.type == SampleType::kU16 && !writer.u16;
  const SampleType type = asked.value_or(narrowed ? SampleType::kU8 : shape.type);
  CheckFormatHolds(format, type);
  if (shape.channels > 4) CannotHold(format, std::format("{} channels", shape.channels));
  if (shape.width > writer.max_side || shape.height > writer.max_side) {
    CannotHold(format, std::format("{}x{} pixels, only {} a side; use --format png or tif",
                                   shape.width, shape.height, writer.max_side));
  }
  if (shape.WithType(type).bytes() > writer.max_bytes) {
    CannotHold(format, std::format("over {} MiB of pixels; use --format png or tif",
                                   writer.max_bytes >> 20));
  }
  return type;
}

std::size_t CodingBytes(Format format, const Shape& shape) {
  if (format == Format::kRaw) return 0;
  return shape.bytes() * (format == Format::kPng || format == Format::kWebp ? 2 : 1);
}

Encoded Encode(ImageView pixels, const Metadata& metadata, const EncodeOptions& options) {
  const Writer writer = WriterOf(options.format);
  StoredType(options.format, pixels.shape, pixels.shape.type);  // Throws what cannot be stored.
  if (options.quality && (*options.quality < 1 || *options.quality > 100)) {
    throw Error(Reason::kBadOption, "the quality must be from 1 to 100");
  }

  Encoded encoded;
  if (HasAlpha(pixels.shape) && !writer.alpha) {
    pixels = LayOverWhite(pixels);
    encoded.warnings.push_back(
        std::format("{} has no alpha, so the picture was laid over white", Title(options.format)));
  }
  Metadata carried = Carried(metadata, pixels.shape, options.format, encoded.warnings);
  std::vector<std::byte> upright;
  if (LosesOrientation(metadata, carried)) {
    pixels = TurnUpright(pixels, metadata.orientation, upright);
    ResetXmpOrientation(carried.xmp);
  }
  encoded.bytes = writer.write(pixels, carried, options);
  // WebP and BMP may store other channels than they were given.
  const bool may_differ = options.format == Format::kWebp || pixels.shape.channels == 2;
  encoded.shape = may_differ ? Probe(std::as_bytes(std::span(encoded.bytes))).shape : pixels.shape;
  return encoded;
}

std::optional<Encoded> EncodeJpegWith(const Shape& shape, const Metadata& metadata,
                                      const std::function<std::vector<std::uint8_t>()>& compress) {
  Encoded encoded{.shape = shape};
  const Metadata carried = Carried(metadata, shape, Format::kJpeg, encoded.warnings);
  if (LosesOrientation(metadata, carried)) return std::nullopt;
  encoded.bytes = compress();
  InsertJpegMetadata(carried, encoded.bytes);
  return encoded;
}

}  // namespace sluice::codecs
