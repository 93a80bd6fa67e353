#include "codecs/planning/habit_warnings.h"

#include <cmath>
#include <cstring>

#include "common/base/samples.h"

namespace sluice::codecs {
namespace {

// By some samples, so that it costs no time. HDR's highlights pass 1, but few of its pixels do.
bool HasLargeFloats(const Plan& plan, const ConstImageView& input) {
  constexpr std::size_t kSamples = 251;
  constexpr float kLarge = 8;
  if (input.shape.type != SampleType::kF32 || input.space != MemorySpace::kHost) return false;
  const Rect part = plan.Cropped(input.shape).value_or(WholeImage(input.shape));
  const Shape shape{part.width, part.height, input.shape.channels, input.shape.type};
  const std::byte* corner = input.data + part.y * input.stride() + part.x * PixelBytes(shape);
  std::size_t large = 0;
  for (std::size_t i = 0; i < kSamples; ++i) {
    float sample = 0;
    const std::size_t at = i * shape.samples() / kSamples * sizeof sample;
    std::memcpy(&sample, corner + at / shape.row_bytes() * input.stride() + at % shape.row_bytes(),
                sizeof sample);
    if (std::abs(sample) > kLarge && sample != plan.kind.nodata) ++large;
  }
  return large > kSamples / 4;
}

bool Applies(Habit::When when, const Plan& plan, const ConstImageView& input) {
  if (when == Habit::When::kFloatsAreLarge) return HasLargeFloats(plan, input);
  return when == Habit::When::kAlways || IsUnsigned(plan.kind.output_type);
}

}  // namespace

void WarnOfHabits(const Chain& chain, const Plan& plan, const ConstImageView& input,
                  Warnings& warnings) {
  for (const auto& [when, warning] : chain.habits()) {
    if (Applies(when, plan, input)) WarnOnce(warnings, warning);
  }
}

}  // namespace sluice::codecs
