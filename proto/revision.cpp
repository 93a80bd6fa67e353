#include "proto/revision.h"

#include <algorithm>

#include "common/base/fields.h"

namespace sluice::wire {
namespace {

std::optional<NewSetting> NewOption(const Options& options) {
  if (options.palette.value_or(PaletteMode::kAuto) != PaletteMode::kAuto) {
    return NewSetting{fields::kPalette, "palette modes"};
  }
  if (options.frames == FrameMode::kAll) return NewSetting{fields::kFrames, "frame modes"};
  if (!options.extensions.empty()) return NewSetting{fields::kExtensions, "FITS extensions"};
  if (options.keep_type) return NewSetting{fields::kKeepType, "keeping a sample type"};
  if (options.linear) return NewSetting{fields::kLinear, "linear light"};
  if (options.profile) return NewSetting{fields::kProfile, "converting to a profile"};
  return std::nullopt;
}

}  // namespace

std::optional<NewSetting> IgnoredAt(std::uint32_t revision, const RecipeOverride& parts) {
  if (revision >= kRevisionOfVolumes) return std::nullopt;
  if (parts.options && parts.options->volume) return NewSetting{fields::kVolume, "volumes"};
  if (revision > 0) return std::nullopt;
  const auto has_references = [](const Step& step) { return !step.references.empty(); };
  if (parts.steps && std::ranges::any_of(*parts.steps, has_references)) {
    return NewSetting{fields::kSteps, "references"};
  }
  if (parts.encoding && parts.encoding->strip.gps) {
    return NewSetting{fields::kStrip, "stripping the place"};
  }
  return parts.options ? NewOption(*parts.options) : std::nullopt;
}

std::optional<NewSetting> IgnoredAt(std::uint32_t revision, const Recipe& recipe) {
  if (revision >= kRevision) return std::nullopt;
  if (revision == 0 && !recipe.also.empty()) return NewSetting{fields::kAlso, "extra results"};
  return IgnoredAt(revision, RecipeOverride{recipe.steps, recipe.options, recipe.encoding});
}

}  // namespace sluice::wire
