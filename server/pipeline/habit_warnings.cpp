#include "server/pipeline/habit_warnings.h"

#include <cmath>
#include <cstring>

#include "common/base/samples.h"

namespace sluice::server {
namespace {

// By some samples, so that it costs no time. HDR's highlights pass 1, but few of its pixels do.
bool HasLargeFloats(const Plane& plane) {
  constexpr std::size_t kSamples = 251;
  constexpr float kLarge = 8;
  const auto& input = plane.input;
  if (input.shape.type != SampleType::kF32 || input.space != MemorySpace::kHost) return false;
  const Rect part = plane.plan->Cropped(input.shape).value_or(WholeImage(input.shape));
  const Shape shape{part.width, part.height, input.shape.channels, input.shape.type};
  const std::byte* corner =
      input.data + part.y * input.shape.row_bytes() + part.x * PixelBytes(shape);
  std::size_t large = 0;
  for (std::size_t i = 0; i < kSamples; ++i) {
    float sample = 0;
    const std::size_t at = i * shape.samples() / kSamples * sizeof sample;
    std::memcpy(&sample,
                corner + at / shape.row_bytes() * input.shape.row_bytes() + at % shape.row_bytes(),
                sizeof sample);
    if (std::abs(sample) > kLarge && sample != plane.plan->kind.nodata) ++large;
  }
  return large > kSamples / 4;
}

bool Applies(Habit::When when, const Plane& plane) {
  if (when == Habit::When::kFloatsAreLarge) return HasLargeFloats(plane);
  return when == Habit::When::kAlways || IsUnsigned(plane.output.shape.type);
}

}  // namespace

void WarnOfHabits(ImageTask& task) {
  for (const auto& [when, warning] : task.request.chain->habits()) {
    if (Applies(when, task.planes.front())) task.result.report.warnings.push_back(warning);
  }
  for (const Plane& plane : task.planes) {
    for (const std::string& warning : plane.plan->warnings)
      codecs::WarnOnce(task.result.report.warnings, warning);
  }
}

}  // namespace sluice::server
