#include "server/pipeline/image_kind.h"

#include "common/base/samples.h"
#include "server/pipeline/palettes.h"

namespace sluice::server {

codecs::ProbeOptions ProbeOptionsFor(const CheckedRecipe& recipe) {
  const Options& options = recipe.chain->options();
  const std::optional<Format> format = recipe.encoding.format;
  return {
      .keep_cmyk = !format || OutputOf(*format).cmyk || recipe.chain->demands().ink,
      .keep_indices = std::bind_front(FiltersIndices, std::cref(recipe)),
      .all_frames = options.frames == FrameMode::kAll,
      .extensions = options.extensions,
      .keep_type = options.output_type ? !IsComputable(*options.output_type) : options.keep_type,
      .keep_bool = options.output_type.value_or(SampleType::kBool) == SampleType::kBool &&
                   (!format || HoldsType(OutputOf(*format), SampleType::kBool))};
}

std::optional<float> OtherNodata(const codecs::PageInfo& page, const Options& options) {
  return page.renumbered && options.nodata == page.stored_nodata ? std::nullopt : options.nodata;
}

ImageKind KindOf(const codecs::PageInfo& page, const FormatInfo& input, Format output,
                 const Chain& chain) {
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
  return {
      .type = page.shape.type,
      .channels = page.shape.channels,
      .alpha = layout.mask || (layout.alpha && !page.premultiplied && alpha == AlphaMode::kAuto),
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

}  // namespace sluice::server
