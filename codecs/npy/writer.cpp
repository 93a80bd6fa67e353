// Writes NumPy's .npy in C's order. Its axes are volumes, depth, height, width and channels, of
// which an image needs only two.

#include <algorithm>
#include <array>
#include <format>
#include <memory>
#include <string>
#include <vector>

#include "codecs/codec_table.h"
#include "codecs/npy/depth_axis.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "codecs/support/runs.h"
#include "codecs/support/volume_array.h"

namespace sluice::codecs {
namespace {

struct NpyLayout {
  explicit NpyLayout(std::span<const Page> pages) : shape(pages.front().pixels.shape) {
    constexpr std::array kTypes{"|u1", "<u2", "<i2", "<f4", "<f2", "<f8", "<i4", "<u4", "|b1"};
    constexpr std::string_view kStart{"\x93NUMPY\1\0\x76\0", 10};  // Version 1, and 118 bytes more.
    const VolumeArray array(pages, formats::kNpy);
    const Metadata& metadata = pages.front().metadata;
    std::string axes;
    if (array.volumes > 1) axes += std::format("{}, ", array.volumes);
    if (array.depth > 1 || metadata.NativeAs<NpyDepthAxis>().present)
      axes += std::format("{}, ", array.depth);
    axes += std::format("{}, {}", shape.height, shape.width);
    if (shape.channels > 1 || !metadata.channel_axes.empty())
      axes += std::format(", {}", shape.channels);
    header = std::format("{}{:117}\n", kStart,
                         std::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}",
                                     kTypes.at(static_cast<int>(shape.type) - 1), axes));
    for (const Page& page : pages) {
      offsets.push_back((array.VolumeOf(page) * array.depth + VolumeArray::SliceOf(page)) *
                        shape.bytes());
    }
    array.WarnOfVolumes(formats::kNpy, warnings);
  }

  [[nodiscard]] std::size_t data_bytes() const { return offsets.size() * shape.bytes(); }

  Shape shape;  // Of a page.
  std::string header;
  std::vector<std::size_t> offsets;  // Of each page, after the header.
  Warnings warnings;
};

Encoded EncodeNpy(std::span<const Page> pages, const EncodeOptions& /*options*/,
                  const Control& control) {
  const NpyLayout layout(pages);
  Encoded file{AsBytes(layout.header), layout.shape, layout.warnings};
  std::byte* data = OpenGap(file, file.bytes.size(), layout.data_bytes(), control.room).data();
  const auto copy = [&](std::size_t page, std::size_t first, std::size_t count) {
    std::copy_n(pages[page].pixels.data + first, count, data + layout.offsets[page] + first);
  };
  ForEachStretch(control, layout.data_bytes(), [&](std::size_t first, std::size_t count) {
    ForEachPlaneIn(first, count, layout.shape.bytes(), copy);
  });
  return file;
}

class NpyPieceWriter final : public PieceWriter {
 public:
  NpyPieceWriter(std::span<const Page> pages, FileStore& store) : layout_(pages), store_(store) {}

  [[nodiscard]] Grain grain(int /*page*/) const override { return {}; }
  [[nodiscard]] std::uint64_t least_bytes() const override {
    return layout_.header.size() + layout_.data_bytes();
  }
  [[nodiscard]] std::uint64_t most_bytes() const override { return least_bytes(); }

  void Write(int page, const Rect& piece, const ImageView& pixels) override {
    const std::size_t start = layout_.header.size() + layout_.offsets.at(page);
    const std::size_t pixel_bytes = PixelBytes(layout_.shape);
    std::vector<std::byte> packed;
    ForEachRun(piece, layout_.shape.width, pixels, [&](std::size_t first, const ImageView& rows) {
      const bool padded = !ConstImageView(rows).packed();
      if (padded) {
        packed.resize(rows.shape.bytes());
        ForEachPackedPart(rows, [&](const std::byte* in, std::size_t at, std::size_t count) {
          std::copy_n(in, count * pixel_bytes, &packed[at * pixel_bytes]);
        });
      }
      store_.Write(start + first * pixel_bytes,
                   {padded ? packed.data() : rows.data, rows.shape.bytes()});
    });
  }

  Warnings Finish(const Control& /*control*/) override {
    store_.Write(0, std::as_bytes(std::span(layout_.header)));
    return layout_.warnings;
  }

 private:
  NpyLayout layout_;
  FileStore& store_;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): as FormatWriter has it
std::unique_ptr<PieceWriter> BeginNpyPieces(std::vector<Page> pages,
                                            const EncodeOptions& /*options*/, FileStore& store) {
  return std::make_unique<NpyPieceWriter>(pages, store);
}

}  // namespace

const FormatWriter kNpyWriter{.encode = EncodeNpy, .begin_pieces = BeginNpyPieces};

}  // namespace sluice::codecs
