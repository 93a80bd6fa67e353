#include "codecs/fits/layout.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "codecs/fits/hdu.h"
#include "codecs/fits/samples.h"
#include "codecs/support/volume_array.h"
#include "common/base/arithmetic.h"
#include "common/base/fields.h"
#include "common/filters/plan_builder.h"
#include "common/filters/step_text.h"
#include "sluice/info.h"

namespace sluice::codecs {
namespace {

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

// `axes` are those past the second.
FitsCards LayoutCards(const Page& page, std::vector<int> axes, bool extension, bool extended) {
  const Shape& shape = page.pixels.shape;
  const Metadata& metadata = page.metadata;
  const auto& native = metadata.NativeAs<FitsHeader>();
  FitsCards cards{extension ? "XTENSION= 'IMAGE   '" : FitsCard("SIMPLE", "T")};
  const auto add = [&](const std::string& keyword, auto value) {
    cards.push_back(FitsCard(keyword, std::to_string(value)));
  };
  axes.insert(axes.begin(), {shape.width, shape.height});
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

FitsCards JoinedCards(FitsCards cards, const FitsCards& more) {
  cards.insert(cards.end(), more.begin(), more.end());
  return cards;
}

// Volumes that have no header of their own are further ones of the image before them.
bool BeginsFitsImage(const Page& page) {
  return !page.place || (page.place->slice == 0 && page.metadata.native != nullptr);
}

// Floats need no such card, as their missing samples become NaN.
void CheckOneBlankServes(std::span<const Page> pages) {
  const Page& first = pages.front();
  const auto differs = [&](const Page& page) {
    return std::islessgreater(FitsNodata(page.metadata), FitsNodata(first.metadata)) ||
           page.metadata.nodata.has_value() != first.metadata.nodata.has_value();
  };
  if (IsFloat(first.pixels.shape.type) || std::ranges::none_of(pages, differs)) return;
  throw Error(Reason::kFormatCannotHold,
              "FITS cannot hold volumes with different no-data values as one array",
              fields::kFormat, {{fields::kFormat, {"tif"}}});
}

}  // namespace

double FitsNodata(const Metadata& metadata) {
  return metadata.exact_nodata.value_or(metadata.nodata.value_or(NAN));
}

FitsLayout::FitsLayout(std::span<const Page> pages, std::span<const Step> steps) {
  const FitsCards history = HistoryCards(steps);
  while (!pages.empty()) {
    const auto end = std::find_if(pages.begin() + 1, pages.end(), BeginsFitsImage);
    AddImage({pages.begin(), end}, end == pages.end(), history);
    pages = {end, pages.end()};
  }
}

void FitsLayout::AddImage(std::span<const Page> pages, bool last, const FitsCards& history) {
  const Page& first = pages.front();
  const Shape& shape = first.pixels.shape;
  const auto& native = first.metadata.NativeAs<FitsHeader>();
  const VolumeArray array(pages, formats::kFits);
  CheckOneBlankServes(pages);

  // The axes that a header describes keep their numbers, so any new channels come after them.
  const bool described = native.depth_axis != 0;
  std::vector<int> axes = native.volume_axes;
  if (!described && array.depth > 1) axes.push_back(array.depth);
  const std::vector<int>& channel_axes = first.metadata.channel_axes;
  axes.insert(axes.end(), channel_axes.begin(), channel_axes.end());
  if (channel_axes.empty() && shape.channels > 1) axes.push_back(shape.channels);
  if (!described && array.volumes > 1) {
    axes.push_back(array.volumes);
    array.WarnOfVolumes(formats::kFits, warnings_);
  }

  if (bytes_ == 0 && native.primary) {
    AddText(HeaderText(JoinedCards({FitsCard("SIMPLE", "T"), FitsCard("BITPIX", "8"),
                                    FitsCard("NAXIS", "0"), FitsCard("EXTEND", "T")},
                                   *native.primary)));
  }
  AddCopies(native.before);
  const FitsCards layout =
      LayoutCards(first, std::move(axes), bytes_ > 0, !last || !native.after.empty());
  AddText(HeaderText(JoinedCards(JoinedCards(layout, native.cards), history)));

  const std::size_t plane = shape.bytes() / shape.channels;
  const std::size_t volume_step = (described ? plane : shape.bytes()) * array.depth;
  const std::size_t channel_step = plane * array.depth * (described ? array.volumes : 1);
  for (const Page& page : pages) {
    planes_.push_back(
        {bytes_ + array.VolumeOf(page) * volume_step + VolumeArray::SliceOf(page) * plane,
         channel_step});
  }
  bytes_ += pages.size() * shape.bytes();
  Pad('\0');
  if (last) AddCopies(native.after);
}

void FitsLayout::AddCopies(std::span<const CopiedUnit> units) {
  for (const CopiedUnit& unit : units) {
    AddBorrowed(unit.header);
    AddBorrowed(unit.data);
    Pad(unit.padding);
  }
}

void FitsLayout::AddBorrowed(std::string_view bytes) {
  if (!bytes.empty()) parts_.push_back({bytes_, bytes});
  bytes_ += bytes.size();
}

void FitsLayout::AddText(std::string text) { AddBorrowed(texts_.emplace_back(std::move(text))); }

void FitsLayout::Pad(char padding) {
  AddText(std::string(RoundUp(bytes_, kFitsBlockBytes) - bytes_, padding));
}

}  // namespace sluice::codecs
