#include "codecs/tiff/stack_description.h"

#include <tiff.h>

#include <algorithm>
#include <format>

#include "codecs/tiff/description.h"
#include "codecs/tiff/tags.h"

namespace sluice::codecs {
namespace {

bool IsNewStack(std::span<const Page> pages) {
  return pages.size() > 1 && pages.front().place &&
         pages.front().metadata.format != &formats::kTiff;
}

// In a stack of any others, ImageJ finds the pages only if it is not told how many there are.
bool HasImageJPixels(const Page& page) {
  const Shape& shape = page.pixels.shape;
  return shape.channels == 1 ? shape.type != SampleType::kBool
                             : shape.channels == 3 && shape.type == SampleType::kU8 &&
                                   page.metadata.LayoutOf(shape).colours == 3;
}

int VolumeOfPage(const Page& page) { return page.place.value_or(SlicePlace{}).volume; }

}  // namespace

std::vector<std::string> DescribeNewStack(std::span<const Page> pages) {
  std::vector<std::string> texts(pages.size());
  if (!IsNewStack(pages) || !std::ranges::is_sorted(pages, {}, VolumeOfPage)) return texts;
  const Page& front = pages.front();
  std::size_t slices = 0;
  bool alike = HasImageJPixels(front);
  for (std::size_t first = 0; first < pages.size();) {
    const std::size_t depth =
        std::ranges::equal_range(pages, VolumeOfPage(pages[first]), {}, VolumeOfPage).size();
    const Shape& shape = pages[first].pixels.shape;
    if (first == 0) slices = depth;
    alike &= depth == slices && shape == front.pixels.shape;
    const int samples = shape.channels - (pages[first].metadata.LayoutOf(shape).mask ? 1 : 0);
    texts[first] = std::format(
        R"({{"shape": [{}, {}, {}{}], "axes": "ZYX{}"}})", depth, shape.height, shape.width,
        samples > 1 ? std::format(", {}", samples) : "", samples > 1 ? "S" : "");
    first += depth;
  }
  if (!alike) return texts;
  texts.assign(pages.size(), "");
  texts.front() = std::format("ImageJ=1.11a\nimages={}\nslices={}\n", pages.size(), slices);
  if (slices < pages.size())
    texts.front() += std::format("frames={}\nhyperstack=true\n", pages.size() / slices);
  return texts;
}

bool IsForImageJ(std::span<const Page> pages) {
  const Directory& tags = pages.front().metadata.NativeAs<TiffTags>().tags;
  const auto text = tags.find(TIFFTAG_IMAGEDESCRIPTION);
  return text != tags.end() ? IsImageJ(text->second.bytes)
                            : IsNewStack(pages) && HasImageJPixels(pages.front());
}

}  // namespace sluice::codecs
