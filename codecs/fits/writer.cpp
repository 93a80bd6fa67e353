// Writes pages as plain FITS images, whole or in pieces.

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "codecs/codec_table.h"
#include "codecs/fits/layout.h"
#include "codecs/fits/samples.h"
#include "codecs/support/pixels.h"
#include "codecs/support/runs.h"
#include "common/base/byte_order.h"

namespace sluice::codecs {
namespace {

// Puts the samples of `count` adjacent pixels of a page in planes that are `step` bytes apart, with
// the high byte first. It overwrites the pixels.
void StoreFitsPixels(const Page& page, std::byte* pixels, std::size_t count, std::byte* planes,
                     std::size_t step) {
  const SampleType type = page.pixels.shape.type;
  const std::size_t channels = page.pixels.shape.channels;
  const auto mark_missing = [&]<class Real>(Real nodata) {
    std::ranges::replace(std::span(reinterpret_cast<Real*>(pixels), count * channels), nodata, NAN);
  };
  if (page.metadata.nodata) {
    if (type == SampleType::kF32) mark_missing(*page.metadata.nodata);
    if (type == SampleType::kF64) mark_missing(FitsNodata(page.metadata));
  }
  WithAnySampleType(type, [&]<class T>(T /*tag*/) {
    for (std::size_t plane = 0; plane < channels; ++plane) {
      CopyReversed<sizeof(T)>(pixels + plane * sizeof(T), channels * sizeof(T), count,
                              planes + plane * step, FitsZeroOf(type));
    }
  });
}

Encoded EncodeFits(std::span<const Page> pages, const EncodeOptions& options,
                   const Control& control) {
  const FitsLayout layout(pages, options.steps);
  Encoded file{.shape = pages.front().pixels.shape, .warnings = layout.warnings()};
  std::byte* out = OpenGap(file, 0, layout.bytes(), control.room).data();
  for (const auto& [offset, bytes] : layout.parts())
    std::ranges::copy(std::as_bytes(std::span(bytes)), out + offset);
  // Pages of one shape are shared out together, as a slice may be too small for several threads.
  for (std::size_t begin = 0, end = 0; begin < pages.size(); begin = end) {
    const Shape& shape = pages[begin].pixels.shape;
    while (end < pages.size() && pages[end].pixels.shape == shape) ++end;
    const auto store = [&](std::size_t i, std::size_t first, std::size_t count) {
      const Page& page = pages[begin + i];
      const auto [offset, step] = layout.PlanesOf(begin + i);
      StoreFitsPixels(page, page.pixels.data + first * PixelBytes(shape), count,
                      out + offset + first * SampleBytes(shape.type), step);
    };
    ForEachStretch(control, (end - begin) * shape.pixels(), [&](auto first, auto count) {
      ForEachPlaneIn(first, count, shape.pixels(), store);
    });
  }
  return file;
}

class FitsPieceWriter final : public PieceWriter {
 public:
  FitsPieceWriter(std::vector<Page> pages, const EncodeOptions& options, FileStore& store)
      : pages_(std::move(pages)), layout_(pages_, options.steps), store_(store) {}

  [[nodiscard]] Grain grain(int /*page*/) const override { return {}; }
  [[nodiscard]] std::uint64_t least_bytes() const override { return layout_.bytes(); }
  [[nodiscard]] std::uint64_t most_bytes() const override { return layout_.bytes(); }

  void Write(int page, const Rect& piece, const ImageView& pixels) override {
    const FitsLayout::Planes planes = layout_.PlanesOf(page);
    const Shape& shape = pages_[page].pixels.shape;
    const std::size_t bytes = SampleBytes(shape.type);
    std::vector<std::byte> stored;
    ForEachRun(piece, shape.width, pixels, [&](std::size_t start, const ImageView& rows) {
      const std::size_t length = rows.shape.pixels() * bytes;
      stored.resize(rows.shape.bytes());
      ForEachPackedPart(rows, [&](std::byte* in, std::size_t first, std::size_t count) {
        StoreFitsPixels(pages_[page], in, count, &stored[first * bytes], length);
      });
      for (int channel = 0; channel < shape.channels; ++channel) {
        store_.Write(planes.offset + channel * planes.step + start * bytes,
                     std::span(stored).subspan(channel * length, length));
      }
    });
  }

  Warnings Finish(const Control& control) override {
    constexpr std::size_t kAtOnce = 8 << 20;
    for (const auto& [offset, bytes] : layout_.parts()) {
      for (std::size_t done = 0; done < bytes.size(); done += kAtOnce) {
        ThrowIfCancelled(control);
        const std::string_view some = bytes.substr(done, kAtOnce);
        store_.Write(offset + done, std::as_bytes(std::span(some)));
      }
    }
    return layout_.warnings();
  }

 private:
  std::vector<Page> pages_;
  FitsLayout layout_;
  FileStore& store_;
};

std::unique_ptr<PieceWriter> BeginFitsPieces(std::vector<Page> pages, const EncodeOptions& options,
                                             FileStore& store) {
  return std::make_unique<FitsPieceWriter>(std::move(pages), options, store);
}

}  // namespace

const FormatWriter kFitsWriter{.encode = EncodeFits, .begin_pieces = BeginFitsPieces};

}  // namespace sluice::codecs
