#include "codecs/support/exact_nodata.h"

#include <span>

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

// A user's value has been rounded too, and only the samples show what it was.
double SampleThatRoundsTo(float nodata, ImageView pixels) {
  const double nearest = NearestSample(pixels.shape.type, nodata);
  std::optional<double> found;
  ForEachSample(pixels, [&](double sample) {
    if (ComputedAs(sample) == nodata && found != nearest) found = sample;
  });
  return found.value_or(nearest);
}

}  // namespace

std::optional<double> ExactNodata(const Metadata& metadata, std::optional<float> nodata) {
  const std::optional<double> exact = metadata.exact_nodata;
  return exact && ComputedAs(*exact) == nodata ? exact : std::nullopt;
}

std::optional<double> SettleNodata(const ResultPage& page) {
  const SampleType type = page.pixels.shape.type;
  const float nodata = page.metadata.nodata.value_or(NAN);
  if (!IsWide(type) || std::isnan(nodata) || !Holds(type, nodata)) return std::nullopt;
  std::optional<double> own = ExactNodata(page.metadata, nodata);
  if (own && NearestSample(type, *own) != *own) own.reset();
  if (page.change.values.copied) return own ? *own : SampleThatRoundsTo(nodata, page.pixels);

  const double rounded = NearestSample(type, nodata);
  const double exact = own.value_or(rounded);
  if (exact == rounded && !IsFloat(type)) return exact;
  ForEachSample(page.pixels, [&]<class Sample>(Sample& sample) {
    const auto number = static_cast<double>(sample);
    if (IsFloat(type) ? point::IsNodata(ComputedAs(number), nodata) : number == rounded) {
      sample = static_cast<Sample>(exact);
    }
  });
  return exact;
}

}  // namespace sluice::codecs
