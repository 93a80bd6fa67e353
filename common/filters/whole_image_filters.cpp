// The filters that measure the whole image first, or compare it with other images.

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <utility>

#include "common/base/names.h"
#include "common/base/samples.h"
#include "common/base/text.h"
#include "common/filters/calibration.h"
#include "common/filters/filters.h"
#include "sluice/status.h"

namespace sluice {
namespace {

Filtered Contrast(const Arguments& arguments, StepBuilder& step) {
  const std::array percents{arguments.Between("low", 0, 100), arguments.Between("high", 0, 100)};
  if (percents[0] >= percents[1]) arguments.Refuse("low", "below high");
  const SampleType type = step.plan().plan().kind.output_type;
  const float top = IsFloat(type) ? 1 : RangeOf(type).second;
  const Value ends = step.Add(Percentiles{{step.alpha()}, percents}, step.PlainInput());
  return step.ApplyToSamples(Stretch{top, 1, step.alpha(), step.SetRange(top)}, ends);
}

// Integers are still that where their no-data value has become NaN.
SampleType TypeOfLevels(const Plan& plan, Value value) {
  const auto* pointwise =
      value != kInput ? std::get_if<Pointwise>(&plan.passes[value].operation) : nullptr;
  const bool marks =
      pointwise != nullptr && std::holds_alternative<point::MarkMissing>(pointwise->function);
  return plan.TypeOf(marks ? plan.passes[value].input : value);
}

Filtered Threshold(const Arguments& arguments, StepBuilder& step) {
  PlanBuilder& plan = step.plan();
  const float top = step.image().range();
  if (const ImageKind& kind = plan.plan().kind;
      kind.names_nodata && (kind.nodata == 0 || kind.nodata == top)) {
    plan.Warn(std::format(
        "threshold's level of {} is the no-data value, so it was moved to the next number",
        kind.nodata.value_or(0)));
  }
  if (Lower(arguments.Text("value")) != "otsu") {
    if (!ParseNumber(arguments.Text("value"))) arguments.Refuse("value", "a number or otsu");
    return ApplyTone(step,
                     {Tone::Kind::kThreshold, static_cast<float>(arguments.Number("value")), top});
  }
  const Value input = step.PlainInput();
  const Otsu otsu{{step.alpha()}, TypeOfLevels(plan.plan(), input)};
  const Value extremes = step.Add(Percentiles{otsu.counted}, input);
  return step.ApplyToSamples(Stretch{top, 0, step.alpha()}, step.Add(otsu, input, extremes));
}

Filtered Equalise(const Arguments& arguments, StepBuilder& step) {
  constexpr int kMostTiles = 64;
  const StepImage& image = step.image();
  auto [across, down, depth] = arguments.Size("tiles");
  if (std::max(across, down) > kMostTiles)
    arguments.Refuse("tiles", std::format("at most {} a side", kMostTiles));
  if (ExchangesSides(image.orientation)) std::swap(across, down);
  if (image.range() < 2 || image.range() > RangeOf(SampleType::kU16).second) {
    step.RefuseImage(
        "it needs u8 or u16 samples; for others, put contrast before it and ask for u8 or u16");
  }
  if (image.Colours() == 4) step.RefuseImage("it needs grey or RGB; put rgb before it");
  const ClaheGrid grid{across, down, static_cast<int>(std::lround(image.range())) + 1,
                       image.Colours()};
  const ClaheTables tables{grid, arguments.Between("clip", 0, 65536), {step.alpha()}};
  return step.ApplyToSamples(Clahe{grid}, step.Add(tables, step.PlainInput()));
}

// Empty where the chain is only checked, by one who cannot decode.
Calibration CalibrationOf(const Arguments& arguments, const ReferenceDecoder& decode) {
  const auto image = [&](const char* key) -> std::optional<ReferenceImage> {
    const auto found = std::ranges::find(arguments.references(), key, &Reference::key);
    if (found == arguments.references().end() || found->file == nullptr) {
      if (!arguments.Has(key)) return std::nullopt;
      throw Error(Reason::kBadStep,
                  std::format("the server opens no files; read {}= and attach it", key));
    }
    try {
      return decode ? std::optional(decode(*found->file)) : std::nullopt;
    } catch (const Error& error) {
      if (error.status().retryable()) throw;
      throw Error(Reason::kBadStep, std::format("{}=: {}", key, error.what()));
    }
  };
  if (arguments.references().empty() && !arguments.Has("dark") && !arguments.Has("flat")) {
    throw Error(Reason::kBadStep, "it needs dark=, flat= or both");
  }
  std::optional<ReferenceImage> dark = image("dark");
  std::optional<ReferenceImage> flat = image("flat");
  return dark || flat ? Calibration(std::move(dark), std::move(flat)) : Calibration();
}

bool Turns(const Pass& pass) {
  const auto* remap = std::get_if<Remap>(&pass.operation);
  return remap != nullptr && std::holds_alternative<Turning>(remap->how);
}

Filtered CalibrateBy(const Arguments& arguments, StepBuilder& step) {
  PlanBuilder& plan = step.plan();
  const Calibration& tables = plan.kernels().GetOther(
      plan.plan().steps, [&] { return CalibrationOf(arguments, plan.settings().decode); });
  if (plan.plan().uses_transform)
    throw Error(Reason::kBadStep,
                "it needs the stored values, so it must come before any step that filters");
  if (tables.unusable.empty()) {
    step.RefuseImage("nothing here can decode its references");
    return step.InputToMove();
  }
  if (std::ranges::any_of(plan.plan().passes, Turns)) {
    plan.Warn("calibrate came after a turn, and its references were not turned");
  }
  const ImageKind& kind = plan.plan().kind;
  const int planes = static_cast<int>(tables.unusable.size());
  plan.demands().all_stack_channels |= planes > 1;
  const int channels = step.filtered_channels();
  const bool by_page = channels == 1 && kind.stack_channels > 1;
  const int wanted = by_page ? kind.stack_channels : channels;
  if (planes > 1 && planes != wanted && (by_page || planes != step.image().channels.count)) {
    step.RefuseImage(
        std::format("the references have {} planes, and this image has {} {}; give one plane, or "
                    "one for each channel",
                    planes, wanted, wanted == 1 ? "channel" : "channels"));
  }
  const auto planes_of = [&](int count) {
    return count == 1 ? Calibrate::Planes{}
                      : Calibrate::Planes{by_page ? kind.stack_channel : 0, 1};
  };
  const auto first = tables.unusable.begin() + planes_of(planes).first;
  if (const std::size_t left = std::reduce(first, first + std::min(planes, channels))) {
    plan.Warn(
        std::format("calibrate left {} samples uncorrected: a reference is missing there, or the "
                    "flat field is not above the dark frame",
                    left));
  }
  if (tables.dark && IsUnsigned(tables.shape.type) && IsUnsigned(kind.type) &&
      tables.shape.type != kind.type) {
    plan.Warn(std::format(
        "the dark frame is {} and the image {}; its numbers were subtracted as they are",
        Name(tables.shape.type), Name(kind.type)));
  }
  return step.ApplyToSamples(Calibrate{tables.shape.width, tables.shape.height, channels,
                                       tables.dark, planes_of(tables.dark_planes), tables.gain,
                                       planes_of(tables.gain_planes)});
}

}  // namespace

std::vector<FilterEntry> WholeImageFilters() {
  return {
      InDepth({{"contrast",
                "stretches two percentiles of the whole image to the range of the result's type",
                {{"low", "0.5", "the percentile that becomes black"},
                 {"high", "99.5", "the one that becomes white"}}},
               Contrast,
               {},
               true,
               Needing<ColourNeed::kWorking>,
               true}),
      InDepth(
          {{"threshold",
            "white where a sample is above a value, and black elsewhere",
            {{"value", "otsu", "in the input's units, or otsu to find it from the whole image"}}},
           Threshold}),
      {{"clahe",
        "local contrast, by adaptive histogram equalisation; of colour, the luma",
        {{"clip", "2", "limits the gain in contrast; 0 does not"},
         {"tiles", "8", "across and down: N or WxH"}}},
       Equalise},
      InDepth({{"calibrate",
                "(in - dark) * mean(flat - dark) / (flat - dark)",
                {{"dark", "", "the dark frame's file, of one plane or one for each channel"},
                 {"flat", "", "the flat field's, likewise"}}},
               CalibrateBy,
               {},
               true,
               Needing<ColourNeed::kOriginal>}),
  };
}

}  // namespace sluice
