// Writes a TIFF whose pixels are all in memory: Deflate's blocks on any number of cores.

#include <algorithm>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/windows.h"
#include "codecs/tiff/assembly.h"
#include "codecs/tiff/block_coder.h"
#include "codecs/tiff/overviews.h"
#include "codecs/tiff/piece_writer.h"
#include "codecs/tiff/tags.h"
#include "common/base/arithmetic.h"

namespace sluice::codecs {
namespace {

// The pixels of each part of a file.
class TiffLevels {
 public:
  TiffLevels(std::span<const Page> pages, const TiffAssembly& assembly, const Control& control)
      : parts_(assembly.parts()), pixels_(parts_.size()) {
    for (std::size_t i = 0; i < pages.size(); ++i) {
      ImageView level = pages[i].pixels;
      PremultiplyForTiff(pages[i], level);
      int halvings = 0;
      for (const std::size_t part : assembly.PartsOf(i)) {
        for (; halvings < parts_[part].halvings; ++halvings)
          level = Halve(pages[i], level, control);
        pixels_[part] = level;
      }
    }
  }

  [[nodiscard]] ImageView Of(TiffBlockId block) const {
    return WindowOf(pixels_[block.part], parts_[block.part].RectOf(block.index));
  }

 private:
  ImageView Halve(const Page& page, ImageView level, const Control& control) {
    constexpr int kRows = 256;
    const Shape& shape = level.shape;
    const ImageView half{overviews_.emplace_back(HalvedShape(shape).bytes()).data(),
                         HalvedShape(shape)};
    ForEachPart(control, DivideUp(shape.height, kRows), [&](std::size_t band) {
      const int top = static_cast<int>(band) * kRows;
      const int rows = std::min(kRows, shape.height - top);
      HalvePixels(page, WindowOf(level, {0, top, shape.width, rows}),
                  WindowOf(half, {0, top / 2, half.shape.width, (rows + 1) / 2}));
    });
    return half;
  }

  std::span<const TiffPart> parts_;
  std::vector<ImageView> pixels_;
  std::vector<std::vector<std::byte>> overviews_;
};

Encoded WriteInPlace(TiffAssembly& assembly, const TiffLevels& levels, const Control& control) {
  constexpr std::size_t kInPart = 16;
  assembly.PlaceAll();
  Encoded file;
  const std::span blocks = assembly.OpenFile(file, control.room);
  const std::vector<TiffBlockId> order = assembly.Order();
  ForEachPart(control, DivideUp(order.size(), kInPart), [&](std::size_t part) {
    TiffBlockCoder coder;
    std::vector<std::uint8_t> out;
    for (std::size_t i = part * kInPart; i < std::min(order.size(), (part + 1) * kInPart); ++i) {
      const TiffBlockId block = order[i];
      std::ranges::copy(std::as_bytes(coder.Code(assembly.parts()[block.part], block.index,
                                                 levels.Of(block), false, out)),
                        &blocks[assembly.PlaceOf(block)]);
    }
  });
  return file;
}

// Gives `append` each of these blocks in turn.
void CompressBlocks(std::span<const TiffPart> parts, std::span<const TiffBlockId> order,
                    const TiffLevels& levels, const Control& control,
                    const std::function<void(std::span<const std::uint8_t>)>& append) {
  TiffBlockCoder coder;
  const int method = parts.front().storage.compression;
  if (method != COMPRESSION_NONE && method != COMPRESSION_ADOBE_DEFLATE) {
    std::vector<std::uint8_t> out;
    for (const TiffBlockId block : order) {
      ThrowIfCancelled(control);
      append(coder.Code(parts[block.part], block.index, levels.Of(block), false, out));
    }
    return;
  }
  std::vector<bool> quickly;
  for (const TiffPart& part : parts) {
    ThrowIfCancelled(control);
    const TiffBlockId middle{quickly.size(), part.blocks_in_plane() / 2};
    quickly.push_back(coder.IsQuickDeflateAsGood(part, middle.index, levels.Of(middle)));
  }
  const auto make = [&](std::size_t i, std::vector<std::uint8_t>& out) {
    const auto [part, index] = order[i];
    TiffBlockCoder own;
    const std::span bytes = own.Code(parts[part], index, levels.Of(order[i]), quickly[part], out);
    if (out.empty()) out.assign(bytes.begin(), bytes.end());
  };
  WriteInOrder(control, order.size(), make, append);
}

Encoded EncodeTiff(std::span<const Page> pages, const EncodeOptions& options,
                   const Control& control) {
  constexpr std::size_t kDirectoryBytes = 4096;
  constexpr std::size_t kUsualHead = TagWriter::kHeaderBytes;
  TiffAssembly assembly(pages, options);
  const TiffLevels levels(pages, assembly, control);
  if (!assembly.compressed()) return WriteInPlace(assembly, levels, control);
  std::size_t bytes = 0;
  for (const TiffPart& part : assembly.parts()) {
    bytes += part.storage.CoveredBytes() / (part.mask ? 8 : 1) + part.page->metadata.bytes() +
             kDirectoryBytes;
  }
  std::vector<std::uint8_t> file;
  // Growing would hold the file twice for a moment, while memory that is never touched is free.
  file.reserve(bytes + bytes / 32);
  const std::vector<TiffBlockId> order = assembly.Order();
  auto next = order.begin();
  CompressBlocks(assembly.parts(), order, levels, control,
                 [&](std::span<const std::uint8_t> block) {
                   file.resize(kUsualHead + assembly.Place(*next++, block.size()));
                   file.insert(file.end(), block.begin(), block.end());
                 });
  const auto [head, tail] = assembly.Frame();
  file.insert(file.begin(), head.size() - kUsualHead, 0);
  std::ranges::copy(head, file.begin());
  file.insert(file.end(), tail.begin(), tail.end());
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

const FormatWriter kTiffWriter{EncodeTiff, RestrictTiffMetadata, BeginTiffPieces};

}  // namespace sluice::codecs
