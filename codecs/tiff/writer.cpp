// Compresses a TIFF's blocks: Deflate's on any number of cores, and the others by libtiff.

#include <algorithm>
#include <cstring>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/compression/deflate.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/pixels.h"
#include "codecs/tiff/assembly.h"
#include "codecs/tiff/file.h"
#include "codecs/tiff/predictor.h"
#include "codecs/tiff/tags.h"
#include "common/base/arithmetic.h"

namespace sluice::codecs {
namespace {

using AppendBlock = std::function<void(std::span<const std::uint8_t>)>;

std::span<const std::uint8_t> AsOctets(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

// Borrows a part. It may overwrite the samples, as predictors are applied in place.
class BlockWriter {
 public:
  explicit BlockWriter(const TiffPart& part)
      : part_(part),
        page_(*part.page),
        storage_(part.storage),
        across_(DivideUp<std::size_t>(storage_.shape.width, storage_.block_width)),
        in_plane_(across_ * DivideUp<std::size_t>(storage_.shape.height, storage_.block_height)),
        row_bytes_((storage_.block_width * samples() * part.bits() + 7) / 8) {}

  void Write(const Control& control, const AppendBlock& append) const {
    if (storage_.compression == COMPRESSION_ADOBE_DEFLATE) return WriteDeflated(control, append);
    std::vector<std::uint8_t> compressed;
    const TiffFile tiff(compressed, "w8");
    for (const auto& [code, value] : part_.StorageTags())
      tiff.Check(TIFFSetField(tiff.get(), code, value) != 0);
    const auto write = storage_.tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
    const std::size_t header = compressed.size();
    std::vector<std::byte> gathered;
    for (std::size_t i = 0; i < count(); ++i) {
      ThrowIfCancelled(control);
      const std::span<std::byte> block = Block(i, gathered);
      if (storage_.compression == COMPRESSION_NONE) {
        append(AsOctets(block));
        continue;
      }
      tiff.Check(write(tiff.get(), i, block.data(), std::ssize(block)) >= 0);
      append(std::span(compressed).subspan(header));
      compressed.resize(header);
    }
  }

  [[nodiscard]] std::size_t count() const { return in_plane_ * storage_.planes; }

  // Of a block without compression.
  [[nodiscard]] std::size_t BytesOf(std::size_t index) const {
    const std::size_t left =
        storage_.shape.height - index % in_plane_ / across_ * storage_.block_height;
    return (storage_.tiled ? storage_.block_height : std::min(storage_.block_height, left)) *
           row_bytes_;
  }

  // Without compression, to where the part's offsets say. `blocks` begins at the file's first.
  void Copy(const Control& control, std::byte* blocks) const {
    constexpr std::size_t kInPart = 16;
    ForEachPart(control, DivideUp(count(), kInPart), [&](std::size_t part) {
      std::vector<std::byte> gathered;
      for (std::size_t i = part * kInPart; i < std::min(count(), (part + 1) * kInPart); ++i) {
        std::ranges::copy(Block(i, gathered),
                          blocks + part_.offsets[i] - TiffAssembly::kFirstBlock);
      }
    });
  }

 private:
  [[nodiscard]] int samples() const { return storage_.shape.channels / storage_.planes; }

  void WriteDeflated(const Control& control, const AppendBlock& append) const {
    const bool quickly = IsQuickDeflateAsGood();
    const auto make = [&](std::size_t index, std::vector<std::uint8_t>& out) {
      std::vector<std::byte> gathered;
      const std::span block = AsOctets(Predicted(Block(index, gathered)));
      quickly ? DeflateQuickly(block, out) : Deflate(block, 1, out);
    };
    WriteInOrder(control, count(), make, append);
  }

  // By trying both on the block in the middle, where there are enough blocks for that to pay.
  [[nodiscard]] bool IsQuickDeflateAsGood() const {
    constexpr std::size_t kLeastBlocks = 6;
    if (count() < kLeastBlocks) return false;
    std::vector<std::byte> gathered;
    const std::span<std::byte> block = Block(in_plane_ / 2, gathered);
    std::vector copy(block.begin(), block.end());
    const std::span sample = AsOctets(Predicted(copy));
    std::vector<std::uint8_t> quick;
    std::vector<std::uint8_t> thorough;
    DeflateQuickly(sample, quick);
    Deflate(sample, 1, thorough);
    // A mask or a drawing is tiny either way.
    const bool tiny = 8 * thorough.size() < sample.size();
    return quick.size() <= thorough.size() + thorough.size() / (tiny ? 8 : 64);
  }

  [[nodiscard]] std::span<std::byte> Predicted(std::span<std::byte> block) const {
    if (storage_.predictor) ApplyTiffPredictor({row_bytes_, samples(), part_.bits() / 8}, block);
    return block;
  }

  // A tile is filled up with zeros.
  std::span<std::byte> Block(std::size_t index, std::vector<std::byte>& gathered) const {
    const Shape& shape = page_.pixels.shape;
    const std::size_t left = index % across_ * storage_.block_width;
    const std::size_t top = index % in_plane_ / across_ * storage_.block_height;
    const std::size_t columns = std::min(storage_.block_width, shape.width - left);
    const std::size_t rows = std::min(storage_.block_height, shape.height - top);
    std::byte* corner = page_.pixels.data + top * shape.row_bytes() + left * PixelBytes(shape);
    if (part_.bits() > 1 && !storage_.tiled && row_bytes_ == shape.row_bytes())
      return {corner, rows * row_bytes_};
    gathered.assign((storage_.tiled ? storage_.block_height : rows) * row_bytes_, std::byte{0});
    for (std::size_t y = 0; y < rows; ++y) {
      const ConstImageView row{corner + y * shape.row_bytes(),
                               {static_cast<int>(columns), 1, shape.channels, shape.type}};
      GatherRow(row, static_cast<int>(index / in_plane_), &gathered[y * row_bytes_]);
    }
    return gathered;
  }

  // Sets a bit for each sample that is not zero, from the channel `first` on.
  void GatherBits(ConstImageView row, int first, std::byte* out) const {
    const std::size_t bytes = SampleBytes(row.shape.type);
    std::size_t bit = 0;
    for (int x = 0; x < row.shape.width; ++x) {
      for (int c = first; c < first + samples(); ++c, ++bit) {
        const std::span sample(row.data + x * PixelBytes(row.shape) + c * bytes, bytes);
        if (std::ranges::any_of(sample, [](std::byte byte) { return byte != std::byte{0}; }))
          out[bit / 8] |= std::byte{0x80} >> bit % 8;
      }
    }
  }

  void GatherRow(ConstImageView row, int plane, std::byte* out) const {
    if (part_.bits() == 1) return GatherBits(row, part_.mask ? row.shape.channels - 1 : plane, out);
    if (storage_.planes > 1) return GatherChannel(row, plane, out);
    const std::size_t stride = PixelBytes(row.shape);
    const std::size_t width = row.shape.width;
    if (const std::size_t kept = PixelBytes(storage_.shape); kept < stride) {
      for (std::size_t x = 0; x < width; ++x)
        std::memcpy(out + x * kept, row.data + x * stride, kept);
    } else {
      std::memcpy(out, row.data, width * stride);
    }
  }

  const TiffPart& part_;
  const Page& page_;
  const TiffStorage& storage_;
  std::size_t across_;
  std::size_t in_plane_;
  std::size_t row_bytes_;
};

// Without compression, every block's place is known beforehand.
Encoded WriteInPlace(TiffAssembly& assembly, const Control& control) {
  std::vector<std::pair<std::size_t, std::size_t>> paddings;
  for (const TiffPart& part : assembly.parts()) {
    const std::size_t end = assembly.end();
    paddings.emplace_back(end - TiffAssembly::kFirstBlock, assembly.BeginPart() - end);
    const BlockWriter writer(part);
    for (std::size_t i = 0; i < writer.count(); ++i) assembly.AddBlock(writer.BytesOf(i));
  }
  const std::size_t gap = assembly.end() - TiffAssembly::kFirstBlock;
  Encoded file{std::vector<std::uint8_t>(TiffAssembly::kFirstBlock),
               assembly.parts().front().page->pixels.shape};
  assembly.AppendDirectories(file.bytes, gap);
  const std::span blocks = OpenGap(file, TiffAssembly::kFirstBlock, gap, control.room);
  for (const auto& [start, bytes] : paddings)
    std::ranges::fill(blocks.subspan(start, bytes), std::byte{0});
  for (const TiffPart& part : assembly.parts()) BlockWriter(part).Copy(control, blocks.data());
  return file;
}

Encoded EncodeTiff(std::span<const Page> pages, const EncodeOptions& options,
                   const Control& control) {
  constexpr std::size_t kDirectoryBytes = 4096;
  for (const Page& page : pages) {
    if (page.metadata.NativeAs<TiffTags>().premultiplied)
      MultiplyByAlpha(page.pixels, page.metadata.LayoutOf(page.pixels.shape).colours);
  }
  TiffAssembly assembly(pages, options);
  const auto is_plain = [](const TiffPart& part) {
    return part.storage.compression == COMPRESSION_NONE;
  };
  if (std::ranges::all_of(assembly.parts(), is_plain)) return WriteInPlace(assembly, control);
  std::size_t bytes = 0;
  for (const TiffPart& part : assembly.parts()) {
    bytes += part.storage.CoveredBytes() / (part.mask ? 8 : 1) + part.page->metadata.bytes() +
             kDirectoryBytes;
  }
  std::vector<std::uint8_t> file;
  // Growing would hold the file twice for a moment, while memory that is never touched is free.
  file.reserve(bytes + bytes / 32);
  for (const TiffPart& part : assembly.parts()) {
    file.resize(assembly.BeginPart());
    BlockWriter(part).Write(control, [&](std::span<const std::uint8_t> block) {
      file.insert(file.end(), block.begin(), block.end());
      assembly.AddBlock(block.size());
    });
  }
  assembly.AppendDirectories(file);
  return {std::move(file), pages.front().pixels.shape};
}

void RestrictTiffMetadata(Metadata& metadata, Warnings& warnings) {
  // PutTiffTags leaves a maker note out, as the offsets in it would no longer hold.
  if (HasMakerNote(metadata.exif))
    warnings.push_back(NotWritten("EXIF's maker note", formats::kTiff));
  // A ColorMap has no alpha, but GDAL shows the no-data value's entry as transparent.
  for (std::size_t i = 0; i < metadata.palette.size(); ++i) {
    if (metadata.palette[i].alpha != PaletteEntry{}.alpha &&
        metadata.nodata != static_cast<float>(i))
      return warnings.push_back(NotWritten("palette's transparency", formats::kTiff));
  }
}

}  // namespace

const FormatWriter kTiffWriter{EncodeTiff, RestrictTiffMetadata};

}  // namespace sluice::codecs
