#include "codecs/planning/results.h"

#include <format>

#include "codecs/planning/image_kind.h"
#include "codecs/support/exact_nodata.h"
#include "common/plan/sized_plan.h"

namespace sluice::codecs {

EncodeOptions EncodeOptionsFor(const FormatInfo& input, const Encoding& asked, const Chain& chain) {
  EncodeOptions options{.format = asked.format.value_or(input.default_output),
                        .quality = asked.quality,
                        .strip = asked.strip,
                        .progressive = asked.progressive,
                        .tiff_compression = asked.tiff_compression,
                        .steps = chain.steps(),
                        .keep_type = chain.options().keep_type};
  if (asked.subsampling) options.subsampling = *asked.subsampling;
  if (asked.png_level) options.png_level = *asked.png_level;
  return options;
}

void WarnOfResult(const PageInfo& first, const Options& options, Format format,
                  Warnings& warnings) {
  const std::optional<float> asked = OtherNodata(first, options);
  const std::optional<float> own = first.nodata;
  if (asked && first.renumbered) {
    warnings.emplace_back(
        "the given no-data value was compared with colours: the stored numbers became those");
  } else if (asked && own && *asked != *own && !IsNaN(*own)) {
    warnings.push_back(
        std::format("its own no-data value, {}, was taken as data, as another was given", *own));
  }
  if (const OutputInfo& output = OutputOf(format);
      first.alpha_is_mask && output.extra_channels && !output.masks) {
    warnings.emplace_back("the mask became the last channel: it is 0 where data is missing");
  }
}

std::optional<double> ExactNodataOf(const Options& options, const Plan& plan,
                                    const Metadata& metadata) {
  const std::optional<float> nodata = plan.kind.nodata;
  if (nodata && nodata == options.nodata) return options.exact_nodata.value_or(*nodata);
  return ExactNodata(metadata, nodata);
}

ResultPage ResultPageOf(const Options& options, const Plan& plan, const Shape& input,
                        const Metadata& metadata, const ImageView& pixels) {
  ResultPage page{pixels, metadata, SizedPlan(plan, input).Change(), !plan.kind.alpha};
  page.metadata.nodata = plan.kind.OutputNodata();
  page.metadata.exact_nodata = ExactNodataOf(options, plan, metadata);
  return page;
}

Placement PlacementOf(const PageChange& change) {
  const LinearMap x = change.MapAlong(0);
  const LinearMap y = change.MapAlong(1);
  return {x.scale, y.scale, x.offset, y.offset, change.moves(), change.exchanges_sides()};
}

}  // namespace sluice::codecs
