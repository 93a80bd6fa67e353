#include "codecs/planning/image_kind.h"

#include <format>

#include "codecs/planning/palettes.h"
#include "common/base/fields.h"
#include "common/base/names.h"
#include "common/base/samples.h"
#include "common/formats/typed_samples.h"

namespace sluice::codecs {

namespace {

// A plan sees only the nearest float, and so would take a neighbour for a given no-data value that
// i32 or u32 does not have.
void CheckGivenNodata(const Options& options, const ImageKind& kind) {
  if (!options.nodata) return;
  const double given = options.exact_nodata.value_or(*options.nodata);
  for (const SampleType type : {kind.type, kind.output_type}) {
    if (IsFloat(type) || !IsWide(type) || !Holds(type, *options.nodata)) continue;
    if (NearestSample(type, given) == given) continue;
    throw Error(Reason::kBadOption,
                std::format("{} samples cannot hold the no-data value {}", Name(type), given),
                fields::kNodata);
  }
}

ImageKind KindOf(const PageInfo& page, const FormatInfo& input, Format output, const Chain& chain) {
  const Options& options = chain.options();
  const AlphaMode alpha =
      options.alpha.value_or(input.plain_alpha ? AlphaMode::kPlain : AlphaMode::kAuto);
  const Demands& demands = chain.demands();
  const bool floats = demands.floats && !options.output_type && !options.keep_type;
  const SampleType output_type =
      StoredType(output, page.shape.type, floats ? SampleType::kF32 : options.output_type);
  CheckFormatHoldsType(output, output_type);
  ChannelLayout layout = page.layout;
  layout.mask = page.alpha_is_mask;
  // The pages that no step tells apart are of one kind.
  const bool apart =
      demands.all_stack_channels || demands.stack_channels.contains(page.stack_channel);
  return {.type = page.shape.type,
          .channels = page.shape.channels,
          .alpha = !options.volume && (layout.mask || (layout.alpha && !page.premultiplied &&
                                                       alpha == AlphaMode::kAuto)),
          .output_type = output_type,
          .orientation = page.orientation,
          .nodata = OtherNodata(page, options) ? options.nodata : page.nodata,
          .names_nodata = OutputOf(output).keeps_missing,
          .layout = layout,
          .maximum = page.maximum,
          .premultiplied = page.premultiplied,
          .stack_channel = apart ? page.stack_channel : kNoChannel,
          .stack_channels = page.stack_channels};
}

}  // namespace

ProbeOptions ProbeOptionsFor(const Chain& chain, std::optional<Format> format) {
  const Options& options = chain.options();
  return {
      .keep_cmyk = !format || OutputOf(*format).cmyk || chain.demands().ink,
      .keep_indices = std::bind_front(FiltersIndices, std::cref(chain), format),
      .all_frames = options.frames == FrameMode::kAll,
      .extensions = options.extensions,
      .keep_type = options.output_type ? !IsComputable(*options.output_type) : options.keep_type,
      .keep_bool = options.output_type.value_or(SampleType::kBool) == SampleType::kBool &&
                   (!format || HoldsType(OutputOf(*format), SampleType::kBool)),
      .volume = options.volume};
}

std::optional<float> OtherNodata(const PageInfo& page, const Options& options) {
  return page.renumbered && options.nodata == page.stored_nodata ? std::nullopt : options.nodata;
}

std::shared_ptr<const Plan> PlanForPage(const PageInfo& page, const FormatInfo& input,
                                        Format output, const Chain& chain) {
  auto plan = chain.PlanFor(KindOf(page, input, output, chain));
  CheckGivenNodata(chain.options(), plan->kind);
  return plan;
}

}  // namespace sluice::codecs
