#include "codecs/support/exact_nodata.h"

#include <span>

#include "common/formats/typed_samples.h"
#include "common/plan/point_functions.h"

namespace sluice::codecs {
namespace {

template <class Visit>
void ForEachSample(ImageView pixels, Visit visit) {
  WithAnySampleType(pixels.shape.type, [&]<class Sample>(Sample /*type*/) {
    for (Sample& sample : std::span(reinterpret_cast<Sample*>(pixels.data), pixels.shape.samples()))
      visit(sample);
  });
}

}  // namespace

std::optional<double> ExactNodata(const Metadata& metadata, std::optional<float> nodata) {
  const std::optional<double> exact = metadata.exact_nodata;
  return exact && ToFloat(*exact) == nodata ? exact : std::nullopt;
}

std::optional<double> SettleNodata(const ResultPage& page) {
  const SampleType type = page.pixels.shape.type;
  const float nodata = page.metadata.nodata.value_or(NAN);
  if (!IsWide(type) || std::isnan(nodata) || !Holds(type, nodata)) return std::nullopt;
  std::optional<double> own = ExactNodata(page.metadata, nodata);
  if (own && NearestSample(type, *own) != *own) own.reset();

  const double rounded = NearestSample(type, nodata);
  const double exact = own.value_or(rounded);
  if (page.change.values.copied || (exact == rounded && !IsFloat(type))) return exact;
  ForEachSample(page.pixels, [&]<class Sample>(Sample& sample) {
    const auto number = static_cast<double>(sample);
    if (IsFloat(type) ? point::IsNodata(ToFloat(number), nodata) : number == rounded) {
      sample = static_cast<Sample>(exact);
    }
  });
  return exact;
}

}  // namespace sluice::codecs
