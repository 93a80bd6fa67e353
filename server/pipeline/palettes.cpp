#include "server/pipeline/palettes.h"

namespace sluice::server {
namespace {

using codecs::PaletteKind;

// An array holds the numbers themselves. A picture is only right with their palette.
bool ResultHoldsIndices(std::optional<Format> format, PaletteKind kind, bool one_byte) {
  if (!format || InfoOf(*format).plain_alpha) return true;
  const OutputInfo& output = OutputOf(*format);
  if (kind == PaletteKind::kZeroIsWhite) return output.zero_is_white;
  return output.palette && (one_byte || output.extra_channels);
}

// Asked of RGB, as a step such as `grey` would copy a single channel, but is meant for the colours.
bool OnlyMovesSamples(const Chain& chain) {
  return chain.PlanFor({.channels = 3})->Values().copied;
}

}  // namespace

bool FiltersIndices(const CheckedRecipe& recipe, PaletteKind kind, bool one_byte) {
  const Options& options = recipe.chain->options();
  const PaletteMode mode = options.palette.value_or(PaletteMode::kAuto);
  if (mode != PaletteMode::kAuto) return mode == PaletteMode::kKeep;
  if (kind == PaletteKind::kColours) return false;
  if (!ResultHoldsIndices(recipe.encoding.format, kind, one_byte)) return false;
  const bool keeps_type =
      !options.output_type || (one_byte && options.output_type == SampleType::kU8);
  return kind != PaletteKind::kClasses || (keeps_type && OnlyMovesSamples(*recipe.chain));
}

}  // namespace sluice::server
