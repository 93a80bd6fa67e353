#include "codecs/planning/palettes.h"

#include <algorithm>

namespace sluice::codecs {
namespace {

// An array holds the numbers themselves. A picture is only right with their palette.
bool ResultHoldsIndices(std::optional<Format> format, PaletteKind kind, bool one_byte) {
  if (!format || InfoOf(*format).plain_alpha) return true;
  const OutputInfo& output = OutputOf(*format);
  if (kind == PaletteKind::kZeroIsWhite) return output.zero_is_white;
  return output.palette && (one_byte || output.extra_channels);
}

// The plan for RGB, as a step such as `grey` would copy a single channel, but is meant for the
// colours. Null unless it only moves pixels.
std::shared_ptr<const Plan> MovingPlan(const Chain& chain) {
  const auto moves = [](const Plan& plan) {
    return plan.Values().copied && std::ranges::none_of(plan.passes, [](const Pass& pass) {
             return std::holds_alternative<Pick>(pass.operation);
           });
  };
  try {
    // One that is for RGB alone, such as a canvas of three numbers, means the colours too.
    const auto plan = chain.PlanFor({.channels = 3});
    return moves(*plan) && moves(*chain.PlanFor({})) ? plan : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

bool ResizesByNearest(const Pass& pass) {
  const auto* remap = std::get_if<Remap>(&pass.operation);
  return remap != nullptr && std::holds_alternative<Nearest>(remap->how);
}

}  // namespace

bool FiltersIndices(const Chain& chain, std::optional<Format> format, PaletteKind kind,
                    bool one_byte) {
  const Options& options = chain.options();
  const PaletteMode mode = options.palette.value_or(PaletteMode::kAuto);
  if (mode != PaletteMode::kAuto) return mode == PaletteMode::kKeep;
  if (options.profile || !ResultHoldsIndices(format, kind, one_byte)) return false;
  const bool keeps_type =
      !options.output_type || (one_byte && options.output_type == SampleType::kU8);
  if (kind != PaletteKind::kClasses && kind != PaletteKind::kColours) return true;
  const auto plan = keeps_type ? MovingPlan(chain) : nullptr;
  // A picture that is resized by `nearest` is taken for a mask.
  return plan != nullptr &&
         (kind == PaletteKind::kClasses || std::ranges::any_of(plan->passes, ResizesByNearest));
}

}  // namespace sluice::codecs
