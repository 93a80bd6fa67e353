#include "common/filters/calibration.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <functional>
#include <span>
#include <utility>

#include "sluice/status.h"

namespace sluice {
namespace {

int PlanesOf(const ReferenceImage& image, const char* name) {
  if (image.pages == 1 || image.shape.channels == 1) return image.pages * image.shape.channels;
  throw Error(Reason::kBadStep,
              std::format("the {} has {} pages of {} channels; average them into one page", name,
                          image.pages, image.shape.channels));
}

std::vector<float> InPlanes(ReferenceImage image) {
  const std::size_t channels = image.shape.channels;
  if (channels == 1) return std::move(image.samples);
  std::vector<float> planes(image.samples.size());
  for (std::size_t i = 0; i < planes.size(); ++i) {
    planes[i % channels * image.shape.pixels() + i / channels] = image.samples[i];
  }
  return planes;
}

// Turns a plane of flat - dark into the gains that level it. Returns how many it left at 1.
std::size_t MakeGains(std::span<float> plane) {
  const auto is_usable = [](float response) { return std::isnormal(response) && response > 0; };
  double sum = 0;
  double count = 0;
  for (const float response : plane) {
    sum += std::isfinite(response) ? response : 0;
    count += std::isfinite(response) ? 1 : 0;
  }
  const auto unusable =
      static_cast<std::size_t>(std::ranges::count_if(plane, std::not_fn(is_usable)));
  for (float& response : plane)
    response = is_usable(response) && sum > 0 ? static_cast<float>(sum / count / response) : 1;
  return sum > 0 ? unusable : plane.size();
}

}  // namespace

Calibration::Calibration(std::optional<ReferenceImage> dark_frame,
                         std::optional<ReferenceImage> flat_field) {
  std::vector<float> darks;
  std::vector<float> gains;
  if (flat_field) {
    shape = flat_field->shape;
    gain_planes = PlanesOf(*flat_field, "flat field");
    gains = InPlanes(*std::move(flat_field));
  }
  if (dark_frame) {
    const Shape own = dark_frame->shape;
    dark_planes = PlanesOf(*dark_frame, "dark frame");
    if (!gains.empty() &&
        (own.width != shape.width || own.height != shape.height ||
         (dark_planes != gain_planes && std::min(dark_planes, gain_planes) > 1))) {
      throw Error(Reason::kBadStep,
                  std::format("the dark frame is {}x{}x{}, and the flat field {}x{}x{}", own.width,
                              own.height, dark_planes, shape.width, shape.height, gain_planes));
    }
    shape = own;
    darks = InPlanes(*std::move(dark_frame));
  }
  const std::size_t pixels = shape.pixels();
  unusable.resize(std::max(dark_planes, gain_planes));
  if (!gains.empty()) {
    gain_planes = static_cast<int>(unusable.size());
    const std::size_t given = gains.size();
    gains.resize(unusable.size() * pixels);
    for (std::size_t i = gains.size(); i-- > 0 && !darks.empty();) {
      gains[i] = gains[i < given ? i : i % pixels] - darks[dark_planes > 1 ? i : i % pixels];
    }
    for (std::size_t plane = 0; plane < unusable.size(); ++plane) {
      unusable[plane] = MakeGains(std::span(gains).subspan(plane * pixels, pixels));
    }
    gain = std::make_shared<const SharedTable>(std::move(gains));
  }
  for (std::size_t i = 0; i < darks.size(); ++i) {
    if (std::isfinite(darks[i])) continue;
    darks[i] = 0;
    if (gain == nullptr) ++unusable[i / pixels];
  }
  if (!darks.empty()) dark = std::make_shared<const SharedTable>(std::move(darks));
}

}  // namespace sluice
