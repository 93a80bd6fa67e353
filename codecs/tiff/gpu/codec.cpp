#include "codecs/tiff/gpu/codec.h"

#include <tiff.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "codecs/codec.h"
#include "codecs/compression/gpu/deflater.h"
#include "codecs/compression/gpu/inflate.h"
#include "codecs/compression/gpu/lzw.h"
#include "codecs/tiff/assembly.h"
#include "codecs/tiff/gpu/blocks.h"
#include "codecs/tiff/reader.h"
#include "codecs/tiff/tags.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// Each strip or tile has a team, and a place in a table.
constexpr std::size_t kMostTiffBlocks = 16384;
constexpr int kMostTiffChannels = 64;  // A predictor is undone one channel at a time.

bool SuitsTiffKernels(const Shape& shape) { return shape.channels <= kMostTiffChannels; }

// Admission knows a page's shape but not its tiles, which may reach past it.
std::size_t MostCoveredBytes(const Shape& shape) {
  Shape covered = shape;
  covered.width = RoundUp(shape.width, 512);
  covered.height = RoundUp(shape.height, 512);
  return std::min(covered.bytes(), 4 * shape.bytes() + (1 << 20));
}

// `Layout` is a TiffLayout or a TiffStorage.
template <class Layout>
tiff::Blocks BlocksOf(const Layout& layout, ImageView pixels) {
  const Shape& shape = pixels.shape;
  const auto word = [](auto number) { return static_cast<std::uint32_t>(number); };
  const std::uint32_t across = DivideUp(word(shape.width), layout.block_width);
  const std::uint32_t rows = RoundUp(word(shape.height), layout.block_height);
  return {reinterpret_cast<std::uint8_t*>(pixels.data),
          nullptr,
          word(shape.width),
          word(shape.height),
          word(shape.channels),
          word(SampleBytes(shape.type)),
          word(layout.planes),
          word(layout.block_width),
          word(layout.block_height),
          across,
          layout.tiled ? across * rows : word(shape.height)};
}

// Before their compression, in the file's order.
std::vector<std::size_t> BlockSizes(const tiff::Blocks& blocks) {
  std::vector<std::size_t> sizes;
  for (unsigned plane = 0; plane < blocks.planes; ++plane) {
    for (std::size_t row = 0; row < blocks.rows_in_plane; row += blocks.block_height) {
      sizes.push_back(std::min<std::size_t>(blocks.block_height, blocks.rows_in_plane - row) *
                      blocks.row_bytes());
    }
  }
  return sizes;
}

std::size_t SumOf(std::span<const std::size_t> sizes) {
  return std::reduce(sizes.begin(), sizes.end());
}

// Blocks mostly follow one another in their file, and then go as one copy.
class JoinedUploads {
 public:
  explicit JoinedUploads(Queue& queue) : queue_(queue) {}

  void Add(std::uint8_t* to, std::span<const std::byte> from) {
    if (to != to_ + from_.size() || from.data() != from_.data() + from_.size()) {
      Finish();
      to_ = to;
      from_ = from.first(0);
    }
    from_ = {from_.data(), from_.size() + from.size()};
  }

  void Finish() { queue_.Upload(to_, std::exchange(from_, {})); }

 private:
  Queue& queue_;
  std::uint8_t* to_ = nullptr;
  std::span<const std::byte> from_;
};

// The jobs of one file, or of a batch.
struct TiffDecoding {
  // False where the page is left to the CPU.
  bool Add(Queue& queue, const PlainTiffPage& page, ImageView pixels, Scratch& scratch,
           std::uint32_t* doubt) {
    const TiffLayout& layout = page.layout;
    if (layout.CoveredSamples() * SampleBytes(pixels.shape.type) > MostCoveredBytes(pixels.shape)) {
      return false;
    }
    tiff::Blocks blocks = BlocksOf(layout, pixels);
    const std::vector<std::size_t> sizes = BlockSizes(blocks);
    const bool as_pixels = !layout.tiled && layout.planes == 1 &&
                           page.rows.predictor == PREDICTOR_NONE &&
                           (!page.rows.swapped || blocks.sample_bytes == 1);
    blocks.blocks = as_pixels ? blocks.pixels : scratch.Take(SumOf(sizes));
    if (!scratch.fits() || sizes.size() != page.blocks.size()) return false;
    if (!as_pixels) {
      scattering.push_back({blocks, static_cast<tiff::ScatterJob::Predictor>(page.rows.predictor),
                            page.rows.swapped});
    }
    if (layout.compression != COMPRESSION_NONE)
      return AddStreams(queue, page, sizes, blocks.blocks, scratch, doubt);
    std::uint8_t* next = blocks.blocks;
    JoinedUploads uploads(queue);
    for (std::size_t i = 0; i < sizes.size(); next += sizes[i++]) {
      // A tile may end with the picture's last row.
      const std::size_t top =
          i % (sizes.size() / blocks.planes) / blocks.across * blocks.block_height;
      const std::size_t bytes = std::min(sizes[i], (blocks.height - top) * blocks.row_bytes());
      if (page.blocks[i].size() < bytes) return false;
      uploads.Add(next, page.blocks[i].first(bytes));
    }
    uploads.Finish();
    return true;
  }

  bool AddStreams(Queue& queue, const PlainTiffPage& page, std::span<const std::size_t> sizes,
                  std::uint8_t* out, Scratch& scratch, std::uint32_t* doubt) {
    std::vector<CompressedStream> streams;
    std::size_t in_bytes = 0;
    std::uint32_t out_bytes = 0;
    for (std::size_t i = 0; i < sizes.size();
         in_bytes += page.blocks[i].size(), out_bytes += sizes[i++]) {
      if (std::max(page.blocks[i].size(), sizes[i]) > kMostStreamBytes) return false;
      streams.push_back({static_cast<std::uint32_t>(in_bytes),
                         static_cast<std::uint32_t>(page.blocks[i].size()), out_bytes,
                         static_cast<std::uint32_t>(sizes[i])});
    }
    std::uint8_t* in = scratch.Take(in_bytes);
    if (!scratch.fits()) return false;
    JoinedUploads uploads(queue);
    for (std::size_t i = 0; i < sizes.size(); ++i)
      uploads.Add(in + streams[i].in_start, page.blocks[i]);
    uploads.Finish();
    const CompressedStreams job{in, out, queue.Table(streams),
                                static_cast<std::uint32_t>(sizes.size()), doubt};
    if (page.layout.compression == COMPRESSION_LZW) {
      lzw.push_back({job});
    } else {
      inflating.push_back({job});
    }
    return true;
  }

  std::vector<InflateJob> inflating;
  std::vector<LzwJob> lzw;
  std::vector<tiff::ScatterJob> scattering;
};

// One page on its way to a file.
struct TiffPageBlocks {
  tiff::GatherJob gather;
  std::vector<std::size_t> sizes;
  std::optional<DeviceDeflater::Buffers> deflating;
};

// Nothing where a page is left to the CPU.
std::optional<std::vector<TiffPageBlocks>> PlanTiffBlocks(const DeviceEncoding& image) {
  std::vector<TiffPageBlocks> planned;
  Scratch scratch(image.scratch);
  std::size_t count = 0;
  for (const Page& page : image.pages) {
    const TiffStorage storage = ChooseTiffStorage(page, image.pages, image.options);
    const auto& native = page.metadata.NativeAs<TiffTags>();
    if (storage.shape != page.pixels.shape || native.premultiplied || !storage.overviews.empty() ||
        native.source_storage.cloud_optimized ||
        storage.CoveredBytes() > MostCoveredBytes(storage.shape)) {
      return std::nullopt;
    }
    auto& [gather, sizes, deflating] = planned.emplace_back();
    gather = {BlocksOf(storage, page.pixels), storage.predictor};
    sizes = BlockSizes(gather);
    count += sizes.size();
    if (storage.compression != COMPRESSION_NONE) {
      gather.blocks = deflating.emplace(scratch, SumOf(sizes), sizes.size()).in;
    } else {
      const bool as_pixels = !storage.tiled && storage.planes == 1;
      gather.blocks = as_pixels ? gather.pixels : scratch.Take(SumOf(sizes));
    }
  }
  if (!scratch.fits() || count > kMostTiffBlocks) return std::nullopt;
  return planned;
}

MatchSearch SearchAmong(const tiff::Blocks& blocks) {
  const unsigned period = blocks.samples() * blocks.sample_bytes;
  // The high bytes of longer samples are mostly alike, so more bytes must agree for a match to pay.
  return blocks.sample_bytes == 1 ? MatchSearch{.key_bytes = 4, .depth = 12, .period = period}
                                  : MatchSearch{.key_bytes = 5, .depth = 3, .period = period};
}

class TiffCodec final : public DeviceCodec {
 public:
  [[nodiscard]] const FormatInfo& format() const override { return formats::kTiff; }
  [[nodiscard]] bool WritesInRoom() const override { return true; }

  [[nodiscard]] std::optional<std::size_t> DecodingBytes(const FileInfo& info,
                                                         std::size_t file_bytes) const override {
    if (!info.device_decodable || file_bytes > kMostDeviceBytes) return std::nullopt;
    Scratch scratch;
    scratch.Take(file_bytes);
    for (const PageInfo& page : info.pages) {
      if (!SuitsTiffKernels(page.shape)) return std::nullopt;
      scratch.Take(MostCoveredBytes(page.shape));
      scratch.Take(256);  // For the margin of the page's part of the file.
    }
    return scratch.used();
  }

  [[nodiscard]] std::optional<std::size_t> EncodingBytes(
      std::span<const Shape> pages, const EncodeOptions& options) const override {
    const TiffCompression method = options.tiff_compression.value_or(TiffCompression::kDeflate);
    if (method != TiffCompression::kDeflate && method != TiffCompression::kDeflatePredictor &&
        method != TiffCompression::kNone)
      return std::nullopt;
    std::size_t bytes = 0;
    for (const Shape& shape : pages) {
      if (!IsComputable(shape.type)) return std::nullopt;
      const std::size_t covered = MostCoveredBytes(shape);
      bytes += method == TiffCompression::kNone
                   ? RoundUp(covered, 256) + 256
                   : ScratchFor<DeviceDeflater::Buffers>(covered, covered / 256 + shape.channels);
    }
    return bytes;
  }

  [[nodiscard]] std::vector<std::optional<DecodedFile>> Decode(
      Queue& queue, std::span<const DeviceDecoding> batch) const override {
    TiffDecoding all;
    const auto prepare = [&](const DeviceDecoding& image,
                             std::uint32_t* doubt) -> std::optional<DecodedFile> {
      DecodedFile decoded;
      std::vector<PlainTiffPage> pages =
          ReadPlainTiff(image.file, image.info->pages, kMostTiffBlocks, decoded.warnings);
      if (pages.empty()) return std::nullopt;
      TiffDecoding own;
      Scratch scratch(image.scratch);
      for (std::size_t i = 0; i < pages.size(); ++i) {
        if (!own.Add(queue, pages[i], image.pages[i], scratch, doubt)) return std::nullopt;
        decoded.metadata.push_back(std::move(pages[i].metadata));
      }
      std::ranges::copy(own.inflating, std::back_inserter(all.inflating));
      std::ranges::copy(own.lzw, std::back_inserter(all.lzw));
      std::ranges::copy(own.scattering, std::back_inserter(all.scattering));
      return decoded;
    };
    return DecodeBatch(queue, batch, prepare, [&] {
      queue.Run(all.inflating);
      queue.Run(all.lzw);
      queue.Run(all.scattering);
    });
  }

  [[nodiscard]] std::vector<std::optional<Encoded>> Encode(
      Queue& queue, std::span<const DeviceEncoding> batch) const override {
    std::vector<std::vector<TiffPageBlocks>> planned;
    std::vector<tiff::GatherJob> gathering;
    DeviceDeflater deflater(queue);
    for (const DeviceEncoding& image : batch) {
      planned.push_back(PlanTiffBlocks(image).value_or(std::vector<TiffPageBlocks>()));
      for (const auto& [gather, sizes, deflating] : planned.back()) {
        if (gather.blocks != gather.pixels) gathering.push_back(gather);
        if (deflating) deflater.Add(*deflating, sizes, SearchAmong(gather));
      }
    }
    queue.Run(gathering);
    const std::vector<DeviceDeflater::Deflated> deflated = deflater.Run(/*wants_crc=*/false);

    std::vector<std::optional<Encoded>> files(batch.size());
    auto next = deflated.begin();
    for (std::size_t i = 0; i < batch.size(); ++i) {
      std::vector<DeviceDeflater::Deflated> pages;
      for (const auto& [gather, sizes, deflating] : planned[i]) {
        pages.push_back(deflating ? *next++
                                  : DeviceDeflater::Deflated{gather.blocks, SumOf(sizes), sizes});
      }
      if (!pages.empty()) Assemble(queue, batch[i], pages, files[i].emplace());
    }
    queue.Wait();
    return files;
  }

 private:
  static void Assemble(Queue& queue, const DeviceEncoding& image,
                       std::span<const DeviceDeflater::Deflated> pages, Encoded& file) {
    TiffAssembly assembly(image.pages, image.options);
    for (std::size_t page = 0; page < pages.size(); ++page) {
      for (std::size_t i = 0; const std::size_t size : pages[page].sizes)
        assembly.Place({page, i++}, size);
    }
    const std::span<std::byte> blocks = assembly.OpenFile(file, image.room);
    for (std::size_t i = 0; i < pages.size(); ++i)
      queue.Download(blocks.subspan(assembly.PlaceOf({i, 0}), pages[i].bytes), pages[i].streams);
  }
};

}  // namespace

const DeviceCodec& TiffDeviceCodec() {
  static const TiffCodec codec;
  return codec;
}

}  // namespace sluice::codecs
