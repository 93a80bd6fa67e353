#include "codecs/planning/reference_image.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "common/base/samples.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

void AppendAsFloats(const Page& page, std::optional<float> nodata, std::vector<float>& floats) {
  WithSampleType(page.pixels.shape.type, [&]<class Sample>(Sample /*tag*/) {
    const auto* samples = reinterpret_cast<const Sample*>(page.pixels.data);
    for (const float sample : std::span(samples, page.pixels.shape.samples())) {
      floats.push_back(sample == nodata ? std::numeric_limits<float>::quiet_NaN() : sample);
    }
  });
}

}  // namespace

FileInfo ProbeReference(std::span<const std::byte> file,
                        std::function<void(std::size_t)> check_page_count) {
  FileInfo info =
      Probe(file, {.keep_cmyk = true,
                   // A camera's counts are data, whatever table displays them.
                   .keep_indices = [](PaletteKind kind,
                                      bool /*one_byte*/) { return kind != PaletteKind::kColours; },
                   .check_page_count = std::move(check_page_count)});
  const Shape shape = info.pages.front().shape;
  if (std::ranges::any_of(info.pages, [&](const auto& page) { return page.shape != shape; })) {
    throw Error(Reason::kBadStep, "its pages differ in size, channels or type");
  }
  return info;
}

ReferenceImage DecodeReference(std::span<const std::byte> file, const FileInfo& info) {
  const Shape shape = info.pages.front().shape;
  const std::size_t count = info.pages.size();
  const auto pixels = std::make_unique_for_overwrite<std::byte[]>(count * shape.bytes());
  std::vector<Page> pages(count);
  for (std::size_t i = 0; i < count; ++i)
    pages[i].pixels = {pixels.get() + i * shape.bytes(), shape};
  Decode(file, info, pages);
  ReferenceImage image{.shape = shape, .pages = static_cast<int>(count)};
  image.samples.reserve(count * shape.samples());
  for (std::size_t i = 0; i < count; ++i)
    AppendAsFloats(pages[i], info.pages[i].nodata, image.samples);
  return image;
}

}  // namespace sluice::codecs
