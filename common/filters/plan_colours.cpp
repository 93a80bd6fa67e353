// The part of PlanBuilder that sees to colour spaces and linear light.

#include <algorithm>
#include <format>

#include "common/base/fields.h"
#include "common/filters/plan_builder.h"
#include "sluice/status.h"

namespace sluice {
namespace {

int ColoursOf(const Channels& channels) { return channels.layout.ColoursAmong(channels.count); }

ColourTransform::Space SpaceOf(const Plan& plan) {
  return plan.converts ? ColourTransform::Space::kTarget : ColourTransform::Space::kSource;
}

}  // namespace

const std::shared_ptr<const ColourTransform>& PlanBuilder::transform() const {
  return plan_.kind.transform != nullptr ? plan_.kind.transform : ColourTransform::Srgb();
}

// Channels that are no picture all take the first colour's curve.
Tones PlanBuilder::LightTones(bool to_linear) const {
  const Channels channels = plan_.ChannelsOf(plan_.result());
  const int colours = ColoursOf(channels);
  const int first = ColourTransform::FirstCurve(SpaceOf(plan_), !to_linear);
  const float* curves = transform()->curves->values().data() + first;
  // Equal tones are quicker, and most profiles have one curve for all colours.
  const bool apart =
      colours == 3 &&
      !std::equal(curves, curves + std::ptrdiff_t{2} * Curve::kFloats, curves + Curve::kFloats);
  Tones tones{std::vector<Tone>(channels.count), transform()->curves, std::nullopt, ranges_.gain()};
  for (int c = 0; c < (colours > 0 ? colours : channels.count - (channels.layout.alpha ? 1 : 0));
       ++c) {
    tones.of_channel[c] = {.kind = to_linear ? Tone::Kind::kToLinear : Tone::Kind::kFromLinear,
                           .a = ranges_.white(),
                           .curve = first + (apart ? c : 0) * Curve::kFloats};
  }
  return tones;
}

double PlanBuilder::InLatestLight(double value, int channel) const {
  if (!is_linear_) return value;
  const Tones tones = LightTones(true);
  auto light = static_cast<float>(value);
  tones.of_channel[channel].Apply(tones.curves->values().data(), &light, 1);
  return light;
}

void PlanBuilder::ConvertColours(bool to_linear) {
  const Value input = WithMissingMarked();
  const Channels channels = plan_.ChannelsOf(input);
  const int colours = ColoursOf(channels);
  if (colours == 0 || (colours != ColoursOf(plan_.ChannelsOf(kInput)) && !settings_.checking)) {
    throw Error(
        Reason::kBadStep,
        colours == 0
            ? std::format("this image's {} channels are not colours, so no profile applies to them",
                          channels.count)
            : "colours become CMYK after the last step, so no step may change their number",
        fields::kProfile);
  }
  const bool premultiplied = plan_.kind.premultiplied && channels.layout.alpha;
  Add(Recolour{{colours, settings_.target_colours, ranges_.white(),
                premultiplied ? ranges_.opaque() : 0, is_linear_, to_linear},
               transform()},
      input);
  plan_.converts = plan_.uses_transform = true;
  is_linear_ = to_linear;
}

void PlanBuilder::SetLight(bool linear) {
  if (linear == is_linear_) return;
  const Channels channels = plan_.ChannelsOf(plan_.result());
  if (channels.layout.cmyk())
    return Warn("CMYK has no linear light, so its ink was filtered as it is stored");
  const Value input = WithMissingMarked();
  if (const int colours = ColoursOf(channels);
      plan_.kind.premultiplied && channels.layout.alpha && colours > 0) {
    const ColourTransform::Space space = SpaceOf(plan_);
    Add(Recolour{{colours, colours, ranges_.white(), ranges_.opaque(), is_linear_, linear, space,
                  space},
                 transform()},
        input);
  } else {
    Add(LightTones(linear), input);
  }
  plan_.uses_transform = true;
  is_linear_ = linear;
}

// Ink is for the printer alone, so the steps run before a conversion to it.
void PlanBuilder::PrepareColours(ColourNeed need) {
  if (need == ColourNeed::kOriginal || need == ColourNeed::kAny) return;
  bool linear = settings_.linear && need != ColourNeed::kStored;
  if (need == ColourNeed::kConverted) linear = is_linear_;
  const bool waits = need == ColourNeed::kLinear && !plan_.ChannelsOf(plan_.result()).layout.cmyk();
  const int target = settings_.target_colours;
  if (target != 0 && target != 4 && !plan_.converts && !waits) return ConvertColours(linear);
  SetLight(linear);
}

void PlanBuilder::ConvertInk() {
  demands_.ink = true;
  if (!plan_.ChannelsOf(plan_.result()).layout.cmyk()) return;
  if (settings_.target_colours != 0)
    throw Error(Reason::kBadStep, "the profile is for CMYK", fields::kProfile);
  settings_.target_colours = 3;
  ConvertColours(settings_.linear);
}

void PlanBuilder::FinishColours() {
  if (settings_.target_colours != 0 && !plan_.converts) return ConvertColours(false);
  SetLight(false);
}

}  // namespace sluice
