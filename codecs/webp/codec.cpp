// WebP. The container is read here, for its metadata, and OpenCV codes the pixels.

#include <opencv2/imgcodecs.hpp>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/file_view.h"
#include "codecs/support/opencv.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kFirstChunk = 12;
constexpr std::size_t kChunkHeaderBytes = 8;
constexpr std::size_t kFrameHeaderBytes = 16;
constexpr std::uint32_t kSideMask = 0x3FFF;

struct Contents {
  Shape shape;
  bool lossless = false;
  bool animated = false;
  std::string_view exif;
  std::string_view icc;
  std::string_view xmp;
};

std::string_view ChunkData(const FileView& file, std::size_t at) {
  return file.Bytes(at + kChunkHeaderBytes, file.LittleEndian(at + 4, 4));
}

Shape LossyShape(const FileView& chunk, bool alpha) {
  return CheckedShape(formats::kWebp, chunk.LittleEndian(6, 2) & kSideMask,
                      chunk.LittleEndian(8, 2) & kSideMask, alpha ? 4 : 3, SampleType::kU8);
}

Shape LosslessShape(const FileView& chunk) {
  const std::uint32_t bits = chunk.LittleEndian(1, 4);
  return CheckedShape(formats::kWebp, (bits & kSideMask) + 1, (bits >> 14 & kSideMask) + 1,
                      (bits >> 28 & 1) != 0 ? 4 : 3, SampleType::kU8);
}

// The decoder allocates for the first chunk's size, so that must be the size that was probed.
void CheckFirstChunk(const FileView& file, const Shape& shape) {
  const std::string_view name = file.Bytes(kFirstChunk, 4);
  const FileView chunk(std::as_bytes(std::span(ChunkData(file, kFirstChunk))), formats::kWebp);
  Shape first;
  if (name == "VP8 ") first = LossyShape(chunk, false);
  if (name == "VP8L") first = LosslessShape(chunk);
  if (name == "VP8X") {
    first.width = static_cast<int>(chunk.LittleEndian(4, 3)) + 1;
    first.height = static_cast<int>(chunk.LittleEndian(7, 3)) + 1;
  }
  if (first.width != shape.width || first.height != shape.height) {
    throw Corrupt(formats::kWebp, "its first chunk does not give the size of its picture");
  }
}

Contents ReadChunks(std::span<const std::byte> bytes) {
  constexpr std::uint32_t kAlphaFlag = 0x10;
  const FileView file(bytes, formats::kWebp);
  const std::size_t end = kChunkHeaderBytes + file.LittleEndian(4, 4);
  file.Require(0, end);

  Contents contents;
  bool alpha = false;
  for (std::size_t at = kFirstChunk; at + kChunkHeaderBytes <= end;) {
    const std::string_view name = file.Bytes(at, 4);
    const std::string_view data = ChunkData(file, at);
    const FileView chunk(std::as_bytes(std::span(data)), formats::kWebp);
    if (name == "ANMF" && !std::exchange(contents.animated, true)) {
      const FileView canvas(std::as_bytes(std::span(ChunkData(file, kFirstChunk))), formats::kWebp);
      contents.shape = CheckedShape(formats::kWebp, canvas.LittleEndian(4, 3) + 1,
                                    canvas.LittleEndian(7, 3) + 1, alpha ? 4 : 3, SampleType::kU8);
      contents.lossless = chunk.HasAt(kFrameHeaderBytes, "VP8L");
    }
    if (name == "VP8X") alpha = (chunk.LittleEndian(0, 1) & kAlphaFlag) != 0;
    if (name == "ALPH") alpha = true;
    if (name == "VP8 ") contents.shape = LossyShape(chunk, alpha);
    if (name == "VP8L") contents.shape = LosslessShape(chunk);
    if (name == "EXIF") contents.exif = data;
    if (name == "ICCP") contents.icc = data;
    if (name == "XMP ") contents.xmp = data;
    contents.lossless |= name == "VP8L";
    at += kChunkHeaderBytes + data.size() + data.size() % 2;
  }
  if (contents.shape.pixels() == 0) throw Corrupt(formats::kWebp, "it holds no picture");
  CheckFirstChunk(file, contents.shape);
  CheckOpenCvLimits(formats::kWebp, contents.shape, bytes.size());
  if (contents.exif.starts_with(kExifLabel)) contents.exif.remove_prefix(kExifLabel.size());
  return contents;
}

FileInfo ProbeWebp(std::span<const std::byte> file, const ProbeOptions& /*options*/) {
  const Contents contents = ReadChunks(file);
  return OnePage(contents.shape, ExifOrientation(AsBytes(contents.exif)));
}

Decoded DecodeWebp(std::span<const std::byte> file, ImageView pixels,
                   const Cancelled& /*cancelled*/) {
  const Contents contents = ReadChunks(file);
  CheckBuffer(pixels, contents.shape);
  DecodeWithOpenCv(file, formats::kWebp, pixels);
  Decoded decoded{.metadata = {.exif = AsBytes(contents.exif),
                               .icc = AsBytes(contents.icc),
                               .xmp = AsBytes(contents.xmp),
                               .lossless = contents.lossless}};
  if (contents.animated) decoded.warnings.emplace_back(kAnimationWarning);
  return decoded;
}

Encoded EncodeWebp(std::span<const Page> pages, const EncodeOptions& options,
                   const Cancelled& /*cancelled*/) {
  constexpr int kLosslessQuality = 101;
  const Page& page = pages.front();
  const int quality =
      options.quality.value_or(page.metadata.lossless ? kLosslessQuality : kDefaultQuality);
  std::vector<std::uint8_t> file =
      EncodeWithOpenCv(page, formats::kWebp, {cv::IMWRITE_WEBP_QUALITY, quality});
  // Grey has become RGB, and libwebp leaves out an alpha that is opaque all over.
  const Shape stored = ReadChunks(std::as_bytes(std::span(file))).shape;
  return {std::move(file), stored};
}

}  // namespace

const FormatReader kWebpReader{ProbeWebp, DecodeOnlyPage<DecodeWebp>};
const FormatWriter kWebpWriter{EncodeWebp};

}  // namespace sluice::codecs
