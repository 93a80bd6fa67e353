// Writes each page as a plain FITS image, with each card that travels as it was written.

#include <algorithm>
#include <cmath>
#include <format>

#include "codecs/codec_table.h"
#include "codecs/fits/hdu.h"
#include "codecs/fits/header.h"
#include "codecs/fits/samples.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "common/base/arithmetic.h"
#include "common/base/byte_order.h"
#include "common/filters/plan_builder.h"
#include "common/filters/step_text.h"
#include "sluice/info.h"

namespace sluice::codecs {
namespace {

std::size_t WholeBlocks(std::size_t bytes) { return RoundUp(bytes, kFitsBlockBytes); }

double FitsNodata(const Metadata& metadata) {
  return metadata.exact_nodata.value_or(metadata.nodata.value_or(NAN));
}

// A card for each step, and more where it is long. A kernel file goes by its name alone.
FitsCards HistoryCards(std::span<const Step> steps) {
  constexpr std::size_t kTextBytes = kFitsCardBytes - 8;
  FitsCards cards;
  for (const Step& step : steps) {
    const StepText parts = SplitStep(step.text);
    std::string text = std::format("Sluice {}: {}", Version(), parts.name);
    char separator = ':';
    for (const auto& [key, value] : parts.values) {
      text += std::format("{}{}={}", std::exchange(separator, ','), key,
                          key == "file" ? value.substr(value.rfind('/') + 1) : value);
    }
    if (text.size() > 4 * kTextBytes) text.replace(4 * kTextBytes - 3, text.size(), "...");
    std::ranges::replace_if(text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
    for (std::size_t at = 0; at < text.size(); at += kTextBytes) {
      cards.push_back("HISTORY " + text.substr(at, kTextBytes));
    }
  }
  return cards;
}

FitsCards LayoutCards(const Shape& shape, const Metadata& metadata, bool extension, bool extended) {
  const auto& native = metadata.NativeAs<FitsHeader>();
  FitsCards cards{extension ? "XTENSION= 'IMAGE   '" : FitsCard("SIMPLE", "T")};
  const auto add = [&](const std::string& keyword, auto value) {
    cards.push_back(FitsCard(keyword, std::to_string(value)));
  };
  std::vector<int> axes{shape.width, shape.height};
  axes.insert(axes.end(), metadata.channel_axes.begin(), metadata.channel_axes.end());
  if (axes.size() == 2 && shape.channels > 1) axes.push_back(shape.channels);
  if (native.one_axis && axes.size() == 2 && shape.height == 1) axes.pop_back();
  const bool floats = IsFloat(shape.type);
  add("BITPIX", (floats ? -8 : 8) * static_cast<int>(SampleBytes(shape.type)));
  add("NAXIS", axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) add(std::format("NAXIS{}", i + 1), axes[i]);
  if (extension) {
    add("PCOUNT", 0);
    add("GCOUNT", 1);
  } else if (extended) {
    cards.push_back(FitsCard("EXTEND", "T"));
  }
  const std::uint32_t zero = FitsZeroOf(shape.type);
  if (native.physical_scale != 1) {
    cards.push_back(FitsCard("BSCALE", FitsReal(native.physical_scale)));
    cards.push_back(FitsCard("BZERO", FitsReal(zero * native.physical_scale)));
  } else if (zero != 0) {
    add("BSCALE", 1);
    add("BZERO", zero);
  }
  if (metadata.nodata && !floats && Holds(shape.type, *metadata.nodata)) {
    add("BLANK", std::llround(FitsNodata(metadata)) - zero);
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
    CopyReversed<sizeof(T)>(in, channels * sizeof(T), count, out, FitsZeroOf(pixels.shape.type));
  }
}

// All that the file has between the previous page's data and this one's.
std::string BeforeFitsData(std::span<const Page> pages, std::size_t index,
                           const FitsCards& history) {
  const auto joined = [](FitsCards cards, const FitsCards& more) {
    cards.insert(cards.end(), more.begin(), more.end());
    return cards;
  };
  const Page& page = pages[index];
  const auto& native = page.metadata.NativeAs<FitsHeader>();
  std::string text;
  if (index == 0 && native.primary) {
    text = HeaderText(joined({FitsCard("SIMPLE", "T"), FitsCard("BITPIX", "8"),
                              FitsCard("NAXIS", "0"), FitsCard("EXTEND", "T")},
                             *native.primary));
  }
  text += native.before;
  const FitsCards layout = LayoutCards(page.pixels.shape, page.metadata, index > 0 || !text.empty(),
                                       pages.size() > 1 || !native.after.empty());
  return text + HeaderText(joined(joined(layout, native.cards), history));
}

void StoreFitsData(const Page& page, std::byte* data, const Control& control) {
  const Shape& shape = page.pixels.shape;
  const auto mark_missing = [&]<class Real>(Real nodata) {
    std::ranges::replace(std::span(reinterpret_cast<Real*>(page.pixels.data), shape.samples()),
                         nodata, NAN);
  };
  if (page.metadata.nodata) {
    if (shape.type == SampleType::kF32) mark_missing(*page.metadata.nodata);
    if (shape.type == SampleType::kF64) mark_missing(FitsNodata(page.metadata));
  }
  std::fill(data + shape.bytes(), data + WholeBlocks(shape.bytes()), std::byte{0});
  ForEachStretch(control, shape.pixels(), [&](std::size_t first, std::size_t count) {
    WithAnySampleType(shape.type,
                      [&]<class T>(T /*tag*/) { StorePlanes<T>(page.pixels, first, count, data); });
  });
}

Encoded EncodeFits(std::span<const Page> pages, const EncodeOptions& options,
                   const Control& control) {
  const FitsCards history = HistoryCards(options.steps);
  const std::string& after = pages.back().metadata.NativeAs<FitsHeader>().after;
  std::vector<std::string> headers;
  std::size_t bytes = after.size();
  for (std::size_t i = 0; i < pages.size(); ++i) {
    bytes += headers.emplace_back(BeforeFitsData(pages, i, history)).size() +
             WholeBlocks(pages[i].pixels.shape.bytes());
  }
  Encoded file{.shape = pages.front().pixels.shape};
  std::byte* out = OpenGap(file, 0, bytes, control.room).data();
  for (std::size_t i = 0; i < pages.size(); ++i) {
    out = std::ranges::copy(std::as_bytes(std::span(headers[i])), out).out;
    StoreFitsData(pages[i], out, control);
    out += WholeBlocks(pages[i].pixels.shape.bytes());
  }
  std::ranges::copy(std::as_bytes(std::span(after)), out);
  return file;
}

}  // namespace

const FormatWriter kFitsWriter{EncodeFits};

}  // namespace sluice::codecs
