// Writes one image as plain FITS, with each card that travels as it was written.

#include <algorithm>
#include <cmath>
#include <format>

#include "codecs/codec_table.h"
#include "codecs/fits/header.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "common/base/arithmetic.h"
#include "common/base/byte_order.h"
#include "common/filters/plan_builder.h"

namespace sluice::codecs {
namespace {

constexpr int kUnsignedZero = 32768;

std::size_t WholeBlocks(std::size_t bytes) { return RoundUp(bytes, kFitsBlockBytes); }

std::string HeaderText(FitsCards cards, const FitsCards& kept) {
  cards.insert(cards.end(), kept.begin(), kept.end());
  cards.emplace_back("END");
  std::string text;
  for (std::string& card : cards) {
    card.resize(kFitsCardBytes, ' ');
    text += card;
  }
  text.resize(WholeBlocks(text.size()), ' ');
  return text;
}

FitsCards LayoutCards(const Shape& shape, const Metadata& metadata) {
  const auto& native = metadata.NativeAs<FitsHeader>();
  const bool extension = native.primary.has_value();
  FitsCards cards{extension ? "XTENSION= 'IMAGE   '" : FitsCard("SIMPLE", "T")};
  const auto add = [&](const std::string& keyword, auto value) {
    cards.push_back(FitsCard(keyword, std::to_string(value)));
  };
  std::vector<int> axes{shape.width, shape.height};
  axes.insert(axes.end(), metadata.channel_axes.begin(), metadata.channel_axes.end());
  if (axes.size() == 2 && shape.channels > 1) axes.push_back(shape.channels);
  if (native.one_axis && axes.size() == 2 && shape.height == 1) axes.pop_back();
  const bool floats = shape.type == SampleType::kF32;
  add("BITPIX", floats ? -32 : 8 * static_cast<int>(SampleBytes(shape.type)));
  add("NAXIS", axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) add(std::format("NAXIS{}", i + 1), axes[i]);
  if (extension) {
    add("PCOUNT", 0);
    add("GCOUNT", 1);
  }
  const int zero = shape.type == SampleType::kU16 ? kUnsignedZero : 0;
  if (native.physical_scale != 1) {
    cards.push_back(FitsCard("BSCALE", FitsReal(native.physical_scale)));
    cards.push_back(FitsCard("BZERO", FitsReal(zero * native.physical_scale)));
  } else if (zero != 0) {
    add("BSCALE", 1);
    add("BZERO", zero);
  }
  if (metadata.nodata && !floats && Holds(shape.type, *metadata.nodata)) {
    add("BLANK", std::lround(*metadata.nodata) - zero);
  }
  return cards;
}

// Puts some pixels' samples in their planes, with the high byte first.
template <class T>
void StorePlanes(ConstImageView pixels, std::size_t first, std::size_t count, std::byte* planes) {
  const std::size_t channels = pixels.shape.channels;
  for (std::size_t plane = 0; plane < channels; ++plane) {
    const std::byte* in = pixels.data + (first * channels + plane) * sizeof(T);
    std::byte* out = planes + (plane * pixels.shape.pixels() + first) * sizeof(T);
    CopyReversed<sizeof(T)>(in, channels * sizeof(T), count, out,
                            std::is_same_v<T, std::uint16_t> ? kUnsignedZero : 0);
  }
}

Encoded EncodeFits(std::span<const Page> pages, const EncodeOptions& /*options*/,
                   const Control& control) {
  const auto& [pixels, metadata, indices] = pages.front();
  const Shape& shape = pixels.shape;
  if (shape.type == SampleType::kF32 && metadata.nodata) {
    std::ranges::replace(std::span(reinterpret_cast<float*>(pixels.data), shape.samples()),
                         *metadata.nodata, NAN);
  }
  const auto& native = metadata.NativeAs<FitsHeader>();
  std::string header;
  if (native.primary) {
    header = HeaderText({FitsCard("SIMPLE", "T"), FitsCard("BITPIX", "8"), FitsCard("NAXIS", "0"),
                         FitsCard("EXTEND", "T")},
                        *native.primary);
  }
  header += HeaderText(LayoutCards(shape, metadata), native.cards);

  Encoded file{AsBytes(header), shape};
  const std::span data = OpenGap(file, header.size(), WholeBlocks(shape.bytes()), control.room);
  std::ranges::fill(data.subspan(shape.bytes()), std::byte{0});
  ForEachStretch(control, shape.pixels(), [&](std::size_t first, std::size_t count) {
    WithSampleType(shape.type, [&]<class T>(T /*tag*/) {
      StorePlanes<T>(pages.front().pixels, first, count, data.data());
    });
  });
  return file;
}

}  // namespace

const FormatWriter kFitsWriter{EncodeFits};

}  // namespace sluice::codecs
