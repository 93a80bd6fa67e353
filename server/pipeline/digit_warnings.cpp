#include "server/pipeline/digit_warnings.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "codecs/support/exact_nodata.h"
#include "common/formats/stored_sample.h"
#include "common/plan/point_functions.h"

namespace sluice::server {
namespace {

struct Losses {
  bool digits = false;
  bool data = false;  // A sample comes so near to the no-data value that it counts as missing.
};

// The float with the fewest digits that a plan's samples pass through, unless that is f64.
std::optional<SampleType> NarrowestFloat(const Plan& plan) {
  for (const SampleType type : {SampleType::kF16, SampleType::kF32}) {
    if (std::ranges::count(plan.passes, type, &Pass::output_type) > 0) return type;
  }
  return std::nullopt;
}

template <class Sample>
Losses LossesIn(const Plane& plane, SampleType narrow) {
  const Shape& shape = plane.input.shape;
  const Rect part = plane.plan->Cropped(shape).value_or(WholeImage(shape));
  const float nodata = plane.plan->kind.nodata.value_or(NAN);
  const std::optional<double> exact = codecs::ExactNodata(plane.metadata, nodata);
  // Floats near the no-data value are missing to GDAL too.
  const bool tells_apart = exact && !IsFloat(shape.type);
  Losses losses;
  for (int y = part.y; y < part.y + part.height; ++y) {
    const std::byte* in = plane.input.data + y * shape.row_bytes() + part.x * PixelBytes(shape);
    for (std::size_t left = std::size_t{1} * part.width * shape.channels; left > 0; --left) {
      Sample stored{};
      std::memcpy(&stored, std::exchange(in, in + sizeof stored), sizeof stored);
      const double sample = stored;
      if (point::IsNodata(codecs::ComputedAs(sample), nodata)) {
        losses.data |= tells_apart && sample != exact;
      } else {
        losses.digits |= NearestSample(narrow, sample) != sample && !std::isnan(sample);
      }
    }
    if (losses.digits && (losses.data || !tells_apart)) break;
  }
  return losses;
}

}  // namespace

void WarnOfLostDigits(ImageTask& task) {
  codecs::Warnings& warnings = task.result.report.warnings;
  for (const Plane& plane : task.planes) {
    const SampleType type = plane.input.shape.type;
    const std::optional<SampleType> narrow =
        IsWide(type) ? NarrowestFloat(*plane.plan) : std::nullopt;
    if (!narrow) continue;
    Losses losses;
    WithArithmeticType(
        type, [&]<class Sample>(Sample /*tag*/) { losses = LossesIn<Sample>(plane, *narrow); });
    if (losses.digits) {
      const char* why = narrow == plane.output.shape.type ? "" : ": a chain computes in that type";
      codecs::WarnOnce(warnings, StoredSample::Native(type).LostDigitsWarning(narrow) + why);
    }
    if (losses.data) {
      codecs::WarnOnce(warnings,
                       "samples beside the no-data value were taken as missing: f32 is too coarse");
    }
  }
}

}  // namespace sluice::server
