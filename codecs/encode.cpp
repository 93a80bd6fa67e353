#include <algorithm>
#include <format>
#include <limits>

#include "codecs/carry.h"
#include "codecs/codecs.h"
#include "codecs/jpeg_segments.h"
#include "codecs/pixels.h"
#include "codecs/refusals.h"
#include "codecs/writers.h"
#include "common/base/names.h"

namespace sluice::codecs {
namespace {

// OpenCV counts the bytes of these files in an int, padding included.
constexpr std::size_t kOpenCvMaxBytes = std::size_t{1} << 29;

// What a format holds besides u8 grey and colour, and who writes it.
struct Writer {
  decltype(&WritePng) write = WriteWithOpenCv;
  bool u16 = false;
  bool i16 = false;
  bool f32 = false;
  bool alpha = false;
  bool any_bands = false;
  int max_side = std::numeric_limits<int>::max();
  std::size_t max_bytes = std::numeric_limits<std::size_t>::max();
};

Writer WriterOf(Format format) {
  const auto of_everything = [](decltype(&WritePng) write) {
    return Writer{
        .write = write, .u16 = true, .i16 = true, .f32 = true, .alpha = true, .any_bands = true};
  };
  switch (format) {
    case Format::kJpeg:
      return {.write = WriteJpeg, .max_side = 65500};
    case Format::kPng:
      return {.write = WritePng, .u16 = true, .alpha = true};
    case Format::kTiff:
      return of_everything(WriteTiff);
    case Format::kWebp:
      return {.alpha = true, .max_side = 16383};
    case Format::kBmp:
      return {.write = WriteBmp, .alpha = true, .max_bytes = kOpenCvMaxBytes};
    case Format::kPnm:
      return {.write = WritePnm, .u16 = true, .f32 = true, .max_bytes = kOpenCvMaxBytes};
    case Format::kFits:
      return of_everything(WriteFits);
    case Format::kNpy:
      return of_everything(WriteNpy);
    default:
      break;
  }
  throw Error(Reason::kInternal, "raw pixels have no encoder");
}

[[noreturn]] void CannotHold(Format format, std::string_view what) {
  throw Error(Reason::kFormatCannotHold, std::format("{} cannot hold {}", Title(format), what));
}

// Three bands of any meaning are shown as RGB.
void CheckBands(Format format, const Shape& shape, const ChannelLayout& bands) {
  const Writer writer = WriterOf(format);
  if (writer.any_bands) return;
  const int opaque = shape.channels - (bands.alpha ? 1 : 0);
  const bool fits =
      bands.cmyk() ? HoldsCmyk(format) && shape.channels == 4 : opaque == 1 || opaque == 3;
  if (!fits) {
    CannotHold(format,
               std::format("{} channels that are not grey or RGB with alpha; use --format tif",
                           shape.channels));
  }
  if (bands.alpha && shape.type == SampleType::kF32)
    CannotHold(format, "f32 samples with alpha; use --format tif");
}

// Makes `page` what its format's writer takes. Its pixels may move into `upright`.
void Prepare(Page& page, const EncodeOptions& options, std::vector<std::byte>& upright,
             Warnings& warnings) {
  auto& [pixels, metadata] = page;
  const ChannelLayout bands = metadata.BandsOf(pixels.shape);
  StoredType(options.format, pixels.shape, pixels.shape.type,
             bands);  // Throws what cannot be stored.
  if (options.quality && (*options.quality < 1 || *options.quality > 100)) {
    throw Error(Reason::kBadOption, "the quality must be from 1 to 100");
  }
  if (bands.alpha && !WriterOf(options.format).alpha) {
    pixels = LayOverWhite(pixels);
    metadata.bands.reset();
    warnings.push_back(
        std::format("{} has no alpha, so the picture was laid over white", Title(options.format)));
  }
  const int orientation = metadata.orientation;
  metadata = Carried(std::move(metadata), pixels.shape, options, warnings);
  if (orientation == 1 || metadata.orientation != 1) return;
  pixels = TurnUpright(pixels, orientation, upright);
  FollowTurn(metadata, orientation, options.format, warnings);
}

}  // namespace

bool HoldsCmyk(Format format) { return format == Format::kJpeg || format == Format::kTiff; }

void CheckFormatHolds(Format format, SampleType type) {
  if (format == Format::kRaw || type == SampleType::kU8) return;
  const Writer writer = WriterOf(format);
  if (type == SampleType::kU16 ? writer.u16 : (type == SampleType::kI16 ? writer.i16 : writer.f32))
    return;
  CannotHold(format, std::format("{} samples; use --type {}, or --format tif", Name(type),
                                 writer.u16 ? "u8 or u16" : "u8"));
}

void CheckFormatHoldsPages(Format format, std::size_t pages) {
  if (pages == 1 || format == Format::kTiff) return;
  CannotHold(format, std::format("a stack of {} pages; use --format tif", pages));
}

SampleType StoredType(Format format, const Shape& shape, std::optional<SampleType> asked,
                      std::optional<ChannelLayout> bands) {
  if (format == Format::kRaw) return asked.value_or(shape.type);
  const Writer writer = WriterOf(format);
  const bool narrowed = shape.type == SampleType::kU16 && !writer.u16;
  const SampleType type = asked.value_or(narrowed ? SampleType::kU8 : shape.type);
  CheckFormatHolds(format, type);
  CheckBands(format, shape.WithType(type), bands.value_or(ChannelLayout::Usual(shape.channels)));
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
  Encoded encoded;
  Page page{pixels, metadata};
  std::vector<std::byte> upright;
  Prepare(page, options, upright, encoded.warnings);
  encoded.bytes = WriterOf(options.format).write(page.pixels, page.metadata, options);
  // These may store other channels than they were given.
  const bool may_differ = options.format == Format::kWebp || options.format == Format::kBmp;
  encoded.shape =
      may_differ ? Probe(std::as_bytes(std::span(encoded.bytes))).shape : page.pixels.shape;
  return encoded;
}

Encoded EncodeStack(std::vector<Page> pages, const EncodeOptions& options) {
  Encoded encoded;
  for (Page& page : pages) {
    std::byte* place = page.pixels.data;
    std::vector<std::byte> upright;
    Warnings warnings;
    Prepare(page, options, upright, warnings);
    std::ranges::copy(upright, place);
    page.pixels.data = place;
    for (const std::string& warning : warnings) WarnOnce(encoded.warnings, warning);
  }
  encoded.bytes = WriteTiffPages(pages, options);
  encoded.shape = pages.front().pixels.shape;
  return encoded;
}

std::optional<Encoded> EncodeJpegWith(const Shape& shape, const Metadata& metadata,
                                      const Strip& strip,
                                      const std::function<std::vector<std::uint8_t>()>& compress) {
  Encoded encoded{.shape = shape};
  const Metadata carried =
      Carried(metadata, shape, {.format = Format::kJpeg, .strip = strip}, encoded.warnings);
  if (metadata.orientation != 1 && carried.orientation == 1) return std::nullopt;
  encoded.bytes = compress();
  InsertJpegMetadata(carried, encoded.bytes);
  return encoded;
}

}  // namespace sluice::codecs
