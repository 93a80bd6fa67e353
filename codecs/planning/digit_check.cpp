#include "codecs/planning/digit_check.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "common/formats/stored_sample.h"
#include "common/formats/typed_samples.h"
#include "common/plan/point_functions.h"

namespace sluice::codecs {
namespace {

using Losses = DigitCheck::Losses;

// What one result does with a plane's samples.
struct Use {
  Rect part;
  SampleType narrow;
  float nodata;
  std::optional<double> exact_nodata;
};

// The float with the fewest digits that a plan's samples pass through, unless that is f64.
std::optional<SampleType> NarrowestFloat(const Plan& plan) {
  for (const SampleType type : {SampleType::kF16, SampleType::kF32}) {
    if (std::ranges::count(plan.passes, type, &Pass::output_type) > 0) return type;
  }
  return std::nullopt;
}

// A client's shared region need not align its samples.
template <class Sample>
double SampleAt(const std::byte* row, std::size_t index) {
  Sample sample{};
  std::memcpy(&sample, row + index * sizeof sample, sizeof sample);
  return sample;
}

// Whether `is_lost` holds for a sample of `part`. It is slow, so it sees only the rows that have a
// suspect. `suspicion` is above zero for one, and has no branch, so that its loop vectorises.
template <class Sample>
bool AnyLost(ConstImageView image, Rect part, const auto& suspicion, const auto& is_lost) {
  const std::size_t count = std::size_t{1} * part.width * image.shape.channels;
  for (int y = part.y; y < part.y + part.height * part.depth; ++y) {
    const std::byte* row = image.data + y * image.stride() + part.x * PixelBytes(image.shape);
    std::uint64_t suspects = 0;
    for (std::size_t i = 0; i < count; ++i)
      suspects |= std::bit_cast<std::uint64_t>(suspicion(SampleAt<Sample>(row, i)));
    for (std::size_t i = 0; suspects != 0 && i < count; ++i) {
      if (is_lost(SampleAt<Sample>(row, i))) return true;
    }
  }
  return false;
}

template <class Sample>
Losses LossesIn(ConstImageView image, const Use& use) {
  const double missing = use.exact_nodata.value_or(use.nodata);
  const auto is_missing = [&](double sample) {
    return point::IsNodata(ToFloat(sample), use.nodata);
  };
  // Within its normal range, the narrow type holds a double whose last bits are clear.
  const bool half = use.narrow == SampleType::kF16;
  const std::uint64_t kept_bits = ~std::uint64_t{0} << (half ? 52 - 10 : 52 - 23);
  const double least = half ? 0x1p-14 : 0x1p-126;
  const double most = half ? kLargestHalf : std::numeric_limits<float>::max();
  Losses losses;
  losses.digits = AnyLost<Sample>(
      image, use.part,
      [=](double sample) {
        const double size = std::abs(sample);
        const auto cut = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) & kept_bits);
        const double outside = size < least ? size : (size > most ? 1.0 : 0.0);
        const double suspicion = cut < size ? 1.0 : outside;
        return sample == missing ? 0.0 : suspicion;
      },
      [&](double sample) {
        return NearestSample(use.narrow, sample) != sample && !std::isnan(sample) &&
               !is_missing(sample);
      });
  // Floats near the no-data value are missing to GDAL too, and a small one has no integer so near.
  const double reach = std::abs(missing) * 0x1p-19;
  if (!use.exact_nodata || IsFloat(image.shape.type) || reach < 1) return losses;
  losses.data = AnyLost<Sample>(
      image, use.part,
      [=](double sample) {
        const double distance = std::abs(sample - missing);
        return distance < reach ? distance : 0.0;
      },
      [&](double sample) { return sample != missing && is_missing(sample); });
  return losses;
}

}  // namespace

void DigitCheck::Warn(const Plan& plan, Warnings& warnings) {
  const Shape& shape = image_.shape;
  const std::optional<SampleType> narrow = IsWide(shape.type) ? NarrowestFloat(plan) : std::nullopt;
  if (!narrow) return;
  const Rect part = plan.Cropped(shape).value_or(WholeImage(shape));
  const auto [entry, is_new] =
      known_.try_emplace({part.x, part.y, part.width, part.height, *narrow});
  Losses& losses = entry->second;
  if (is_new) {
    const Use use{part, *narrow, plan.kind.nodata.value_or(NAN), exact_nodata_};
    WithArithmeticType(
        shape.type, [&]<class Sample>(Sample /*tag*/) { losses = LossesIn<Sample>(image_, use); });
  }
  if (losses.digits) {
    const char* why = *narrow == plan.kind.output_type ? "" : ": a chain computes in that type";
    WarnOnce(warnings, StoredSample::Native(shape.type).LostDigitsWarning(narrow) + why);
  }
  if (losses.data) {
    WarnOnce(warnings, "samples beside the no-data value were taken as missing: f32 is too coarse");
  }
}

}  // namespace sluice::codecs
