// Reads NumPy's .npy, as an array of height x width or height x width x channels. A volume has its
// depth before those.

#include <algorithm>
#include <cstring>
#include <format>
#include <memory>
#include <vector>

#include "codecs/codec_table.h"
#include "codecs/npy/depth_axis.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "codecs/support/runs.h"
#include "codecs/support/volume_array.h"
#include "codecs/support/windows.h"
#include "common/base/arithmetic.h"
#include "common/formats/npy_array.h"
#include "common/formats/npy_file.h"

namespace sluice::codecs {
namespace {

class NpyReader final : public PieceReader {
 public:
  NpyReader(std::span<const std::byte> file, bool keep_type, bool volume)
      : array_(AsText(file), keep_type) {
    std::span<const std::int64_t> axes = array_.shape();
    if (axes.size() < 2 || axes.size() > (volume ? 4 : 3)) {
      throw Unsupported(formats::kNpy, std::format("{} axes, not {}height, width and perhaps "
                                                   "channels,",
                                                   axes.size(), volume ? "depth, " : ""));
    }
    if (array_.count() == 0) throw Unsupported(formats::kNpy, "an empty array");
    has_depth_ = volume && axes.size() > 2;
    if (has_depth_) {
      depth_ = axes.front();
      axes = axes.subspan(1);
    }
    has_channels_ = axes.size() == 3;
    shape_ =
        CheckedShape(formats::kNpy, axes[1], axes[0], has_channels_ ? axes[2] : 1, array_.type());
  }

  [[nodiscard]] FileInfo Describe(const ProbeOptions& options) const {
    FileInfo info = OnePage(shape_);
    if (!has_depth_) return info;
    CheckSliceCount(formats::kNpy, options, depth_);
    info.pages.resize(depth_, PageInfo(info.pages.front()));
    for (int slice = 0; PageInfo& page : info.pages) page.slice = slice++;
    return info;
  }

  void Decode(std::span<Page> pages, const Control& control) {
    for (int i = 0; Page& page : pages) {
      CheckBuffer(page.pixels, shape_);
      page.metadata = MetadataOf(i++);
    }
    if (array_.fortran_order()) return DecodeColumns(pages, control);
    const std::size_t size = shape_.samples();
    ForEachStretch(control, pages.size() * size, [&](std::size_t begin, std::size_t length) {
      ForEachPlaneIn(begin, length, size, [&](auto page, std::size_t first, std::size_t count) {
        Convert(SampleAt(page * size + first), count,
                pages[page].pixels.data + first * SampleBytes(shape_.type));
      });
    });
  }

  [[nodiscard]] Metadata MetadataOf(int page) override {
    Metadata metadata{.lossless = true};
    if (has_channels_) metadata.channel_axes = {shape_.channels};
    if (has_depth_ && page == 0) {
      auto axis = std::make_shared<NpyDepthAxis>();
      axis->present = true;
      metadata.native = std::move(axis);
    }
    return metadata;
  }

  [[nodiscard]] Grain grain(int /*page*/) const override { return {}; }

  void Read(int page, const Rect& piece, const ImageView& pixels) override {
    if (array_.fortran_order()) return ReadColumns(page, piece, pixels);
    ForEachRun(piece, shape_.width, pixels, [&](std::size_t start, const ImageView& rows) {
      ForEachPackedPart(rows, [&](std::byte* out, std::size_t first, std::size_t count) {
        Convert(SampleAt((page * shape_.pixels() + start + first) * shape_.channels),
                count * shape_.channels, out);
      });
    });
  }

  [[nodiscard]] Warnings warnings() const override {
    Warnings warnings;
    if (array_.shape().front() <= 4 && shape_.channels > 4) {
      warnings.emplace_back(
          "the last axis was taken as the channels, though the first looks like them");
    }
    if (IsNpy(array_.trailer())) {
      warnings.emplace_back("the file's further arrays were dropped: only its first is filtered");
    }
    if (array_.sample().loses_digits()) warnings.push_back(array_.sample().LostDigitsWarning());
    return warnings;
  }

 private:
  [[nodiscard]] const std::byte* SampleAt(std::size_t index) const {
    return reinterpret_cast<const std::byte*>(array_.values().data()) +
           index * array_.sample().bytes;
  }

  // `stride` is that of the output, where its samples are not adjacent.
  void Convert(const std::byte* in, std::size_t count, std::byte* out,
               std::size_t stride = 0) const {
    if (stride == 0) stride = SampleBytes(shape_.type);
    array_.sample().Convert(in, count, out, stride);
    if (!array_.boolean()) return;
    const auto truth = static_cast<std::byte>(MaskValue(shape_.type));
    for (std::size_t i = 0; i < count; ++i) {
      if (out[i * stride] != std::byte{0}) out[i * stride] = truth;
    }
  }

  // In Fortran's order the depth runs fastest, and then the rows.
  void ReadColumns(std::size_t slice, const Rect& piece, const ImageView& pixels) const {
    const std::size_t bytes = array_.sample().bytes;
    std::vector<std::byte> gathered(depth_ > 1 ? piece.height * bytes : 0);
    for (std::size_t channel = 0; std::cmp_less(channel, shape_.channels); ++channel) {
      for (std::size_t x = 0; std::cmp_less(x, piece.width); ++x) {
        const std::size_t column = channel * shape_.width + piece.x + x;
        const std::byte* in = SampleAt((column * shape_.height + piece.y) * depth_ + slice);
        for (std::size_t at = 0; at < gathered.size(); at += bytes)
          std::memcpy(&gathered[at], in + at * depth_, bytes);
        Convert(depth_ > 1 ? gathered.data() : in, piece.height,
                pixels.data + (x * shape_.channels + channel) * SampleBytes(shape_.type),
                pixels.stride());
      }
    }
  }

  // In squares that stay in the cache from one slice to the next.
  void DecodeColumns(std::span<Page> pages, const Control& control) const {
    constexpr int kSide = 64;
    const std::size_t across = DivideUp<std::size_t>(shape_.width, kSide);
    const std::size_t down = DivideUp<std::size_t>(shape_.height, kSide);
    ForEachPart(control, across * down, [&](std::size_t square) {
      const int x = static_cast<int>(square % across) * kSide;
      const int y = static_cast<int>(square / across) * kSide;
      const Rect piece{x, y, std::min(kSide, shape_.width - x), std::min(kSide, shape_.height - y)};
      for (std::size_t slice = 0; slice < pages.size(); ++slice)
        ReadColumns(slice, piece, WindowOf(pages[slice].pixels, piece));
    });
  }

  NpyFile array_;
  Shape shape_;  // Of a page.
  std::int64_t depth_ = 1;
  bool has_depth_ = false;
  bool has_channels_ = false;
};

FileInfo ProbeNpy(std::span<const std::byte> file, const ProbeOptions& options) {
  return NpyReader(file, options.keep_type, options.volume).Describe(options);
}

Warnings DecodeNpy(std::span<const std::byte> file, std::span<Page> pages, const Control& control) {
  NpyReader reader(file, KeepsType(pages.front().pixels), pages.front().place.has_value());
  reader.Decode(pages, control);
  return reader.warnings();
}

std::unique_ptr<PieceReader> OpenNpyPieces(std::span<const std::byte> file, const FileInfo& info) {
  return std::make_unique<NpyReader>(file, KeepsType({.shape = info.pages.front().shape}),
                                     info.volume);
}

}  // namespace

const FormatReader kNpyReader{.probe = ProbeNpy, .decode = DecodeNpy, .open_pieces = OpenNpyPieces};

}  // namespace sluice::codecs
