#include <utility>

#include "codecs/exif.h"
#include "codecs/file_view.h"
#include "codecs/jpeg_segments.h"
#include "codecs/opencv.h"
#include "codecs/readers.h"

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
  return CheckedShape(Format::kWebp, chunk.LittleEndian(6, 2) & kSideMask,
                      chunk.LittleEndian(8, 2) & kSideMask, alpha ? 4 : 3, SampleType::kU8);
}

Shape LosslessShape(const FileView& chunk) {
  const std::uint32_t bits = chunk.LittleEndian(1, 4);
  return CheckedShape(Format::kWebp, (bits & kSideMask) + 1, (bits >> 14 & kSideMask) + 1,
                      (bits >> 28 & 1) != 0 ? 4 : 3, SampleType::kU8);
}

// The decoder allocates for the first chunk's size, so that must be the size that was probed.
void CheckFirstChunk(const FileView& file, const Shape& shape) {
  const std::string_view name = file.Bytes(kFirstChunk, 4);
  const FileView chunk(std::as_bytes(std::span(ChunkData(file, kFirstChunk))), Format::kWebp);
  Shape first;
  if (name == "VP8 ") first = LossyShape(chunk, false);
  if (name == "VP8L") first = LosslessShape(chunk);
  if (name == "VP8X") {
    first.width = static_cast<int>(chunk.LittleEndian(4, 3)) + 1;
    first.height = static_cast<int>(chunk.LittleEndian(7, 3)) + 1;
  }
  if (first.width != shape.width || first.height != shape.height) {
    throw Corrupt(Format::kWebp, "its first chunk does not give the size of its picture");
  }
}

Contents ReadChunks(std::span<const std::byte> bytes) {
  constexpr std::uint32_t kAlphaFlag = 0x10;
  const FileView file(bytes, Format::kWebp);
  const std::size_t end = kChunkHeaderBytes + file.LittleEndian(4, 4);
  file.Require(0, end);

  Contents contents;
  bool alpha = false;
  for (std::size_t at = kFirstChunk; at + kChunkHeaderBytes <= end;) {
    const std::string_view name = file.Bytes(at, 4);
    const std::string_view data = ChunkData(file, at);
    const FileView chunk(std::as_bytes(std::span(data)), Format::kWebp);
    if (name == "ANMF" && !std::exchange(contents.animated, true)) {
      const FileView canvas(std::as_bytes(std::span(ChunkData(file, kFirstChunk))), Format::kWebp);
      contents.shape = CheckedShape(Format::kWebp, canvas.LittleEndian(4, 3) + 1,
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
  if (contents.shape.pixels() == 0) throw Corrupt(Format::kWebp, "it holds no picture");
  CheckFirstChunk(file, contents.shape);
  CheckOpenCvLimits(Format::kWebp, contents.shape, bytes.size());
  // Some writers copy the label along from a JPEG.
  if (contents.exif.starts_with(kExifLabel)) contents.exif.remove_prefix(kExifLabel.size());
  return contents;
}

}  // namespace

FileInfo ProbeWebp(std::span<const std::byte> file) {
  const Contents contents = ReadChunks(file);
  return PlainInfo(contents.shape, ExifOrientation(AsBytes(contents.exif)));
}

Decoded DecodeWebp(std::span<const std::byte> file, ImageView pixels) {
  const Contents contents = ReadChunks(file);
  CheckBuffer(pixels, contents.shape);
  DecodeWithOpenCv(file, Format::kWebp, pixels);
  Decoded decoded{.metadata = {.exif = AsBytes(contents.exif),
                               .icc = AsBytes(contents.icc),
                               .xmp = AsBytes(contents.xmp),
                               .lossless = contents.lossless}};
  if (contents.animated)
    decoded.warnings.emplace_back("only the first frame of the animation was kept");
  return decoded;
}

}  // namespace sluice::codecs
