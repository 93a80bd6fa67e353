#include "codecs/support/volume_array.h"

#include <format>
#include <map>
#include <string>

#include "common/base/fields.h"
#include "common/base/names.h"
#include "sluice/status.h"

namespace sluice::codecs {

void CheckSliceCount(const FormatInfo& format, const ProbeOptions& options, std::int64_t count) {
  constexpr std::int64_t kMostSlices = 1 << 22;
  options.CheckPageCount(count);
  if (count <= kMostSlices) return;
  throw Error(Reason::kTooLarge, std::format("the {} file has {} slices, and at most {} are read",
                                             format.title, count, kMostSlices));
}

VolumeArray::VolumeArray(std::span<const Page> pages, const FormatInfo& format) {
  std::map<int, Shape> shapes;
  for (const Page& page : pages) {
    const int volume = page.place ? page.place->volume : 0;
    ++shapes.try_emplace(volume, page.pixels.shape.WithDepth(0)).first->second.depth;
  }
  const auto describe = [](const Shape& shape) {
    return std::format("{} slices of {}x{}x{} {}", shape.depth, shape.width, shape.height,
                       shape.channels, Name(shape.type));
  };
  const Shape& first = shapes.begin()->second;
  for (const auto& [volume, shape] : shapes) {
    if (shape == first) continue;
    throw Error(Reason::kFormatCannotHold,
                std::format("{} cannot hold volumes of different shapes as one array: one has {}, "
                            "and another {}",
                            format.title, describe(first), describe(shape)),
                fields::kFormat, {{fields::kFormat, {"tif"}}});
  }
  first_volume = shapes.begin()->first;
  volumes = static_cast<int>(shapes.size());
  depth = first.depth;
}

void VolumeArray::WarnOfVolumes(const FormatInfo& format, Warnings& warnings) const {
  if (volumes == 1) return;
  warnings.push_back(
      std::format("the volumes became a leading axis: the {} file does not say which of the {} are "
                  "channels, times or series",
                  format.title, volumes));
}

}  // namespace sluice::codecs
