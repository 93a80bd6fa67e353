#include "codecs/png/gpu/codec.h"

#include <zlib.h>

#include <algorithm>

#include "codecs/codec.h"
#include "codecs/compression/gpu/deflater.h"
#include "codecs/compression/gpu/inflate.h"
#include "codecs/png/file.h"
#include "codecs/png/gpu/rows.h"
#include "codecs/png/metadata.h"
#include "codecs/png/writer.h"
#include "codecs/support/file_view.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// A file that is packed more tightly is mostly long matches, which the CPU copies faster.
constexpr std::size_t kMostPngRatio = 16;
// Unfiltering takes a step for each row, and for every four pixels of each 256 rows.
constexpr int kLongestPngSide = 32768;
// Filtered rows have few bits in a byte, so only long matches pay.
constexpr MatchSearch kSearchInRows{.key_bytes = 6, .depth = 3};

std::size_t FilteredBytes(const Shape& shape) { return shape.bytes() + shape.height; }

bool SuitsPngKernels(const Shape& shape) {
  return std::max(shape.width, shape.height) <= kLongestPngSide;
}

png::Rows RowsOf(ImageView pixels, std::uint8_t* filtered) {
  const Shape& shape = pixels.shape;
  return {reinterpret_cast<std::uint8_t*>(pixels.data),
          filtered,
          static_cast<std::uint32_t>(shape.height),
          static_cast<std::uint32_t>(shape.row_bytes()),
          static_cast<unsigned>(shape.row_bytes() / shape.width),
          shape.type == SampleType::kU16 ? 1U : 0U};
}

struct PngBuffers {
  PngBuffers(Scratch& scratch, const Shape& shape, std::size_t file_bytes)
      : stream(scratch.Take(file_bytes)), filtered(scratch.Take(FilteredBytes(shape))) {}

  std::uint8_t* stream;
  std::uint8_t* filtered;
};

class PngCodec final : public DeviceCodec {
 public:
  [[nodiscard]] const FormatInfo& format() const override { return formats::kPng; }
  [[nodiscard]] bool WritesInRoom() const override { return true; }

  [[nodiscard]] bool Prefers(const FileInfo& info, std::size_t file_bytes) const override {
    return info.pages.front().shape.bytes() <= kMostPngRatio * file_bytes;
  }

  [[nodiscard]] std::optional<std::size_t> DecodingBytes(const FileInfo& info,
                                                         std::size_t file_bytes) const override {
    const Shape& shape = info.pages.front().shape;
    if (!info.device_decodable || !SuitsPngKernels(shape) ||
        std::max(FilteredBytes(shape), file_bytes) > kMostStreamBytes) {
      return std::nullopt;
    }
    return ScratchFor<PngBuffers>(shape, file_bytes);
  }

  [[nodiscard]] std::optional<std::size_t> EncodingBytes(
      std::span<const Shape> pages, const EncodeOptions& options) const override {
    if (pages.size() > 1 || options.png_level != kDefaultPngLevel ||
        !SuitsPngKernels(pages.front()))
      return std::nullopt;
    return ScratchFor<DeviceDeflater::Buffers>(FilteredBytes(pages.front()), 1);
  }

  [[nodiscard]] std::vector<std::optional<DecodedFile>> Decode(
      Queue& queue, std::span<const DeviceDecoding> batch) const override {
    std::vector<InflateJob> inflating;
    std::vector<png::UnfilterJob> unfiltering;
    const auto prepare = [&](const DeviceDecoding& image,
                             std::uint32_t* doubt) -> std::optional<DecodedFile> {
      const PngFile file(image.file);
      Decoded decoded = ReadPngMetadata(file);
      const ImageView pixels = image.pages.front();
      Scratch scratch(image.scratch);
      const PngBuffers buffers(scratch, pixels.shape, image.file.size());
      CompressedStream stream{.out_bytes = static_cast<std::uint32_t>(FilteredBytes(pixels.shape))};
      for (const PngChunkView& chunk : file.pixels) {
        if (!chunk.IsSound()) return std::nullopt;
        queue.Upload(buffers.stream + stream.in_bytes, std::as_bytes(std::span(chunk.data())));
        stream.in_bytes += chunk.data().size();
      }
      inflating.push_back(
          {{buffers.stream, buffers.filtered, queue.Table(std::vector{stream}), 1, doubt}});
      unfiltering.push_back({RowsOf(pixels, buffers.filtered), doubt});
      return DecodedFile{{std::move(decoded.metadata)}, std::move(decoded.warnings)};
    };
    return DecodeBatch(queue, batch, prepare, [&] {
      queue.Run(inflating);
      queue.Run(unfiltering);
    });
  }

  [[nodiscard]] std::vector<std::optional<Encoded>> Encode(
      Queue& queue, std::span<const DeviceEncoding> batch) const override {
    std::vector<png::FilterJob> filtering;
    std::vector<std::size_t> taken;
    DeviceDeflater deflater(queue);
    for (const DeviceEncoding& image : batch) {
      const Page& page = image.pages.front();
      if (!page.metadata.palette.empty()) continue;  // Its length depends on the pixels.
      Scratch scratch(image.scratch);
      const std::size_t bytes = FilteredBytes(page.pixels.shape);
      const DeviceDeflater::Buffers buffers(scratch, bytes, 1);
      filtering.push_back({RowsOf(page.pixels, buffers.in)});
      deflater.Add(buffers, {&bytes, 1}, kSearchInRows);
      taken.push_back(&image - batch.data());
    }
    queue.Run(filtering);
    const std::vector<DeviceDeflater::Deflated> streams = deflater.Run(/*wants_crc=*/true);

    std::vector<std::optional<Encoded>> files(batch.size());
    for (std::size_t i = 0; i < taken.size(); ++i) {
      const DeviceEncoding& image = batch[taken[i]];
      const DeviceDeflater::Deflated& stream = streams[i];
      Encoded& file = files[taken[i]].emplace(PngBeforePixels(image.pages.front()),
                                              image.pages.front().pixels.shape);
      const std::string start = PngNumber(stream.bytes) + "IDAT";
      const uLong crc = crc32_combine(crc32(0, reinterpret_cast<const Bytef*>("IDAT"), 4),
                                      stream.crc, static_cast<z_off_t>(stream.bytes));
      const std::size_t gap = file.bytes.size() + start.size();
      const std::string rest = start + PngNumber(crc) + MakePngChunk("IEND", "");
      file.bytes.insert(file.bytes.end(), rest.begin(), rest.end());
      queue.Download(OpenGap(file, gap, stream.bytes, image.room), stream.streams);
    }
    queue.Wait();
    return files;
  }
};

}  // namespace

const DeviceCodec& PngDeviceCodec() {
  static const PngCodec codec;
  return codec;
}

}  // namespace sluice::codecs
