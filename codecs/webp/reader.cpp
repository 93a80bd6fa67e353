// The container is read here, as libwebp refuses an untidy one. libwebp decodes the pixels.

#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "codecs/metadata/trailer.h"
#include "codecs/support/animation.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kFirstChunk = 12;
constexpr std::size_t kChunkHeaderBytes = 8;
constexpr std::size_t kFrameHeaderBytes = 16;
constexpr std::uint32_t kSideMask = 0x3FFF;

struct Contents {
  Shape shape;
  bool lossless = false;
  bool cut_in_frame = false;
  // Whole chunks, but for their padding.
  std::string_view header;
  std::string_view animation;
  std::string_view alpha;
  std::string_view picture;  // Or the first frame.
  std::vector<std::string_view> frames;
  // The chunks' data.
  std::string_view exif;
  std::string_view icc;
  std::string_view xmp;
  std::string_view trailer;
  Warnings warnings;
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

void ReadWebpChunk(const FileView& file, std::size_t at, Contents& contents) {
  constexpr std::uint32_t kAlphaFlag = 0x10;
  const std::string_view name = file.Bytes(at, 4);
  const std::string_view data = ChunkData(file, at);
  const std::string_view whole = file.Bytes(at, kChunkHeaderBytes + data.size());
  const FileView chunk(std::as_bytes(std::span(data)), formats::kWebp);
  const FileView header(std::as_bytes(std::span(contents.header)), formats::kWebp);
  const bool alpha =
      !contents.alpha.empty() ||
      (!contents.header.empty() && (header.LittleEndian(kChunkHeaderBytes, 1) & kAlphaFlag) != 0);
  if (name == "ANMF") {
    contents.frames.push_back(whole);
    if (contents.frames.size() > 1) return;
    contents.shape = CheckedShape(formats::kWebp, header.LittleEndian(kChunkHeaderBytes + 4, 3) + 1,
                                  header.LittleEndian(kChunkHeaderBytes + 7, 3) + 1, alpha ? 4 : 3,
                                  SampleType::kU8);
    contents.lossless = chunk.HasAt(kFrameHeaderBytes, "VP8L");
    contents.picture = whole;
  } else if (name == "VP8 " || name == "VP8L") {
    contents.lossless = name == "VP8L";
    contents.shape = contents.lossless ? LosslessShape(chunk) : LossyShape(chunk, alpha);
    contents.picture = whole;
  } else if (name == "VP8X") {
    if (at == kFirstChunk) contents.header = whole;
  } else if (name == "ANIM") {
    contents.animation = whole;
  } else if (name == "ALPH") {
    if (contents.picture.empty()) contents.alpha = whole;
  } else if (name == "EXIF") {
    contents.exif = data.substr(data.starts_with(kExifLabel) ? kExifLabel.size() : 0);
  } else if (name == "ICCP") {
    contents.icc = data;
  } else if (name == "XMP ") {
    contents.xmp = data;
  } else if (name == "C2PA") {
    WarnOnce(contents.warnings, kCredentialsWarning);
  } else if (!data.empty()) {
    WarnOnce(contents.warnings, OwnDataWarning(formats::kWebp));
  }
}

// Writers get the file's stated size wrong both ways, so only the chunks' own sizes are trusted.
Contents ReadChunks(std::span<const std::byte> bytes) {
  const FileView file(bytes, formats::kWebp);
  const std::size_t stated_end = kChunkHeaderBytes + file.LittleEndian(4, 4);
  Contents contents;
  std::size_t at = kFirstChunk;
  while (contents.picture.empty() || at + kChunkHeaderBytes <= bytes.size()) {
    const bool is_metadata = file.HasAt(at, "EXIF") || file.HasAt(at, "XMP ");
    if (at == stated_end && at == bytes.size())
      throw Corrupt(formats::kWebp, "it holds no picture");
    const std::size_t size = file.LittleEndian(at + 4, 4);
    if (!contents.picture.empty()) {
      if (at >= stated_end && !is_metadata && !file.HasAt(at, "ANMF")) break;
      if (at + kChunkHeaderBytes + size > bytes.size()) {
        if (is_metadata) {
          contents.warnings.emplace_back(
              "some of the WebP's metadata was dropped: it is cut short");
        }
        contents.cut_in_frame = file.HasAt(at, "ANMF");
        if (is_metadata || contents.cut_in_frame) at = bytes.size();
        break;
      }
    }
    ReadWebpChunk(file, at, contents);
    at += kChunkHeaderBytes + size;
    // Some writers leave out the padding before the metadata that they append.
    if (size % 2 != 0 && !file.HasAt(at, "EXIF") && !file.HasAt(at, "XMP ")) ++at;
  }
  CheckFirstChunk(file, contents.shape);
  contents.trailer = AsText(bytes).substr(std::min(at, bytes.size()));
  return contents;
}

// A file of the picture alone, with the sizes and the padding that libwebp insists on.
std::string TidyWebp(const Contents& contents, std::size_t frames) {
  const bool animated = !contents.frames.empty();
  std::string file = "RIFFsizeWEBP";
  const auto add = [&](std::string_view chunk) {
    file.append(chunk).append(chunk.size() % 2, '\0');
  };
  if (animated || !contents.lossless) add(contents.header);
  if (animated) add(contents.animation);
  if (!animated && !contents.lossless) add(contents.alpha);
  add(contents.picture);
  for (std::size_t i = 1; i < frames; ++i) add(contents.frames.at(i));
  file.replace(4, 4, NumberBytes(file.size() - kChunkHeaderBytes, 4, std::endian::little));
  return file;
}

FileInfo ProbeWebp(std::span<const std::byte> file, const ProbeOptions& options) {
  const Contents contents = ReadChunks(file);
  if (options.all_frames && contents.cut_in_frame) throw CutShort(formats::kWebp);
  return WithFrames(OnePage(contents.shape, ExifOrientation(AsBytes(contents.exif))),
                    contents.frames.size(), options);
}

Error WebpDamage() { return Corrupt(formats::kWebp, "its pixel data is damaged or incomplete"); }

void ReadStillWebp(const WebPData& file, ImageView pixels) {
  WebPDecoderConfig config;
  WebPInitDecoderConfig(&config);
  config.output.colorspace = HasAlpha(pixels.shape) ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {reinterpret_cast<std::uint8_t*>(pixels.data),
                          static_cast<int>(pixels.shape.row_bytes()), pixels.shape.bytes()};
  // libwebp says that memory has run out for some kinds of damage too.
  if (WebPDecode(file.bytes, file.size, &config) != VP8_STATUS_OK ||
      config.output.width != pixels.shape.width || config.output.height != pixels.shape.height) {
    throw WebpDamage();
  }
}

// Returns how long each is shown, and sets `plays`.
std::vector<double> ReadWebpFrames(const WebPData& file, std::span<Page> pages,
                                   std::uint32_t& plays, const Control& control) {
  const std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder(
      WebPAnimDecoderNew(&file, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo info{};
  const Shape canvas{pages.front().pixels.shape.width, pages.front().pixels.shape.height, 4};
  if (!decoder || WebPAnimDecoderGetInfo(decoder.get(), &info) == 0 ||
      std::cmp_not_equal(info.canvas_width, canvas.width) ||
      std::cmp_not_equal(info.canvas_height, canvas.height)) {
    throw WebpDamage();
  }
  plays = info.loop_count;
  std::vector<double> milliseconds;
  int end = 0;
  for (const Page& page : pages) {
    ThrowIfCancelled(control);
    const double start = end;
    std::uint8_t* frame = nullptr;
    if (WebPAnimDecoderGetNext(decoder.get(), &frame, &end) == 0) throw WebpDamage();
    CopyWindow({reinterpret_cast<const std::byte*>(frame), canvas}, 0, 0, page.pixels);
    milliseconds.push_back(std::max(end - start, 0.0));
  }
  return milliseconds;
}

Warnings DecodeWebp(std::span<const std::byte> file, std::span<Page> pages,
                    const Control& control) {
  Contents contents = ReadChunks(file);
  CheckBuffer(pages.front().pixels, contents.shape);
  const std::string tidy = TidyWebp(contents, pages.size());
  const WebPData data{reinterpret_cast<const std::uint8_t*>(tidy.data()), tidy.size()};
  pages.front().metadata = {.exif = AsBytes(contents.exif),
                            .icc = AsBytes(contents.icc),
                            .xmp = AsBytes(contents.xmp),
                            .lossless = contents.lossless};
  WarnOfTrailer(contents.trailer, contents.xmp, contents.warnings);
  if (contents.frames.empty()) {
    ReadStillWebp(data, pages.front().pixels);
  } else {
    std::uint32_t plays = 0;
    const std::vector<double> milliseconds = ReadWebpFrames(data, pages, plays, control);
    FinishFrames(pages, contents.frames.size() + (contents.cut_in_frame ? 1 : 0), milliseconds,
                 plays, contents.warnings);
  }
  return contents.warnings;
}

}  // namespace

const FormatReader kWebpReader{ProbeWebp, DecodeWebp};

}  // namespace sluice::codecs
