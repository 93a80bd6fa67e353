#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <utility>

#include "common/base/samples.h"
#include "common/base/text.h"
#include "common/filters/filters.h"
#include "sluice/status.h"

namespace sluice {
namespace {

constexpr int kLongestSide = 1 << 28;

// For each channel of `value`. Alpha is zero unless a colour is given, and a mask always is.
std::vector<double> CanvasValue(const Arguments& arguments, StepBuilder& step, Value value) {
  PlanBuilder& plan = step.plan();
  const std::optional<float> nodata = plan.plan().kind.nodata;
  const double missing =
      plan.has_nodata() && !plan.has_marked_missing() ? nodata.value_or(0) : kNaN;
  const std::string word = arguments.Has("value") ? Lower(arguments.Text("value")) : "";
  const bool coloured = !word.empty() && word != "missing" && word != "nan";
  std::vector<double> values(step.filtered_channels(), word.empty() ? 0 : kNaN);
  if (word == "white" || word == "black") {
    const bool ink = step.image().channels.layout.cmyk();
    values.assign(values.size(), (word == "white") != ink ? step.image().range() : 0);
  } else if (coloured) {
    values = step.ForEachChannel(arguments, "value");
  }
  for (int c = 0; c < std::ssize(values); ++c) {
    const bool is_missing = std::isnan(values[c]) || static_cast<float>(values[c]) == nodata;
    values[c] = is_missing ? missing : plan.InLatestLight(values[c], c);
  }
  if (step.alpha() != kNoChannel)
    values.push_back(coloured && !plan.HasMask(value) ? plan.ranges().opaque() : 0);
  return values;
}

Value PadTo(const Arguments& arguments, StepBuilder& step, int width, int height, Value value) {
  PlanBuilder& plan = step.plan();
  const Border border = arguments.Has("border") ? step.sampling().border : Border::kConstant;
  if (border != Border::kConstant && arguments.Has("value")) {
    throw Error(Reason::kBadStep, "give value= or a border= that repeats the image, not both");
  }
  const auto is_held = [&](double sample) {
    return Holds(plan.plan().TypeOf(value), static_cast<float>(sample));
  };
  if (!std::ranges::all_of(CanvasValue(arguments, step, value), is_held)) {
    value = plan.WithMissingMarked();
    if (plan.plan().TypeOf(value) != SampleType::kF32) value = step.Add(Pointwise{}, value);
  }
  return step.Reshape(Remap{Padding{width, height, step.image().orientation, border,
                                    CanvasValue(arguments, step, value)}},
                      value);
}

Filtered Pad(const Arguments& arguments, StepBuilder& step) {
  if (!arguments.Has("width") || !arguments.Has("height")) {
    throw Error(Reason::kBadStep, "it needs width= and height=");
  }
  return PadTo(arguments, step, arguments.Integer("width", 1, kLongestSide),
               arguments.Integer("height", 1, kLongestSide), step.InputToMove());
}

// Of the image as it is displayed.
// Unset where only the depth of a volume changes.
std::optional<Sizing> SizingOf(const Arguments& arguments, const std::string& fit) {
  const auto side = [&](std::string_view key) {
    return arguments.Has(key) ? arguments.Integer(key, 1, kLongestSide) : 0;
  };
  const Sizing sizing{.width = side("width"),
                      .height = side("height"),
                      .factor = arguments.Has("factor") ? arguments.Positive("factor") : 0,
                      .enlarge = arguments.Flag("enlarge"),
                      .stretch = arguments.Flag("stretch"),
                      .covers = fit == "outside" || fit == "cover"};
  const bool deep = arguments.HasInDepth("depth") || arguments.HasInDepth("factor_z");
  if (deep && sizing == Sizing{.enlarge = sizing.enlarge} && fit == "inside") return std::nullopt;
  if ((sizing.width > 0 || sizing.height > 0) == (sizing.factor > 0)) {
    throw Error(Reason::kBadStep, "give width=, height= or both; or factor= alone");
  }
  if (sizing.stretch && fit != "inside")
    throw Error(Reason::kBadStep, "give stretch=1 or fit=, not both");
  if ((sizing.stretch || fit != "inside") && std::min(sizing.width, sizing.height) == 0) {
    throw Error(Reason::kBadStep, std::format("{} needs both width= and height=",
                                              sizing.stretch ? "stretch=1" : "fit=" + fit));
  }
  if (arguments.Has("value") && fit != "contain")
    throw Error(Reason::kBadStep, "value= is for fit=contain");
  return sizing;
}

// A factor is for the depth too, but a box leaves that as it is.
std::optional<Sizing> DepthSizingOf(const Arguments& arguments) {
  Sizing sizing{.enlarge = arguments.Flag("enlarge"), .in_depth = true};
  const char* factor = arguments.HasInDepth("factor_z") ? "factor_z" : "factor";
  if (arguments.HasInDepth("depth")) {
    if (arguments.Has("factor_z"))
      throw Error(Reason::kBadStep, "give depth= or factor_z=, not both");
    sizing.height = arguments.Integer("depth", 1, kLongestSide);
    return sizing;
  }
  if (!arguments.in_depth() || !arguments.Has(factor)) return std::nullopt;
  sizing.factor = arguments.Positive(factor);
  return sizing.factor == 1 && arguments.Has("factor") && arguments.Has("factor_z")
             ? std::nullopt
             : std::optional(sizing);
}

std::string FitOf(const Arguments& arguments) {
  return arguments.Choice("fit", {"inside", "outside", "cover", "contain"});
}

// Unset: nearest.
std::optional<Interpolation> InterpolationOf(const Arguments& arguments) {
  const std::string method =
      arguments.Choice("method", {"lanczos", "area", "linear", "cubic", "nearest"});
  if (method == "nearest") return std::nullopt;
  if (method == "lanczos") return Interpolation::kLanczos;
  if (method == "cubic") return Interpolation::kCubic;
  return method == "area" ? Interpolation::kArea : Interpolation::kLinear;
}

ColourNeed NeedOfResize(const Arguments& arguments) {
  const bool averages = InterpolationOf(arguments).has_value();
  if (FitOf(arguments) == "contain")
    return averages ? ColourNeed::kWorking : ColourNeed::kConverted;
  return averages ? ColourNeed::kLinear : ColourNeed::kAny;
}

Filtered Resize(const Arguments& arguments, StepBuilder& step) {
  const std::string fit = FitOf(arguments);
  const std::optional<Sizing> sizing = SizingOf(arguments, fit);
  const std::optional<Sizing> depth = DepthSizingOf(arguments);
  const int orientation = step.image().orientation;
  std::optional<Sizing> stored = sizing;
  if (stored && ExchangesSides(orientation)) std::swap(stored->width, stored->height);
  Value resized = kInput;
  if (const std::optional<Interpolation> interpolation = InterpolationOf(arguments)) {
    resized = step.Resize(stored, depth, *interpolation);
  } else {
    resized = stored ? step.Apply(Remap{Nearest{*stored, orientation}}) : step.InputToMove();
    if (depth) resized = step.ReshapeDepth(Remap{Nearest{*depth}}, resized);
  }
  const Sizing shown = sizing.value_or(Sizing{});
  if (fit == "contain") return PadTo(arguments, step, shown.width, shown.height, resized);
  if (fit != "cover") return resized;
  return step.Add(Crop{.width = shown.width,
                       .height = shown.height,
                       .orientation = orientation,
                       .at_most = true},
                  resized);
}

Filtered Bin(const Arguments& arguments, StepBuilder& step) {
  const int size = arguments.Integer("size", 1, kMaxKernelSide);
  std::optional<Sizing> depth;
  if (arguments.in_depth()) depth = {.block = size, .in_depth = true};
  const Value mean = step.Resize(Sizing{.block = size}, depth, Interpolation::kArea);
  if (!arguments.Flag("sum")) return mean;
  return step.Add(Pointwise{.epilogue = {.gain = static_cast<float>(std::pow(size, depth ? 3 : 2)),
                                         .kept_channel = step.alpha()}},
                  mean);
}

Filtered CropOf(const Arguments& arguments, StepBuilder& step) {
  const auto side = [&](const char* key) { return arguments.Integer(key, 1, kLongestSide); };
  const auto edge = [&](const char* key) {
    return arguments.Has(key) ? std::optional(arguments.Integer(key, 0, kLongestSide))
                              : std::nullopt;
  };
  const bool deep = arguments.HasInDepth("depth");
  if (arguments.HasInDepth("z") && !deep) throw Error(Reason::kBadStep, "z= needs depth=");
  const bool flat =
      !deep || std::ranges::any_of(std::array{"width", "height", "x", "y"},
                                   [&](const char* key) { return arguments.Has(key); });
  if (flat && (!arguments.Has("width") || !arguments.Has("height")))
    throw Error(Reason::kBadStep, "it needs width= and height=");
  const Value value = flat ? step.Apply(Crop{side("width"), side("height"), edge("x"), edge("y"),
                                             step.image().orientation})
                           : step.InputToMove();
  if (!deep) return value;
  return step.ReshapeDepth(Crop{.height = side("depth"), .y = edge("z"), .in_depth = true}, value);
}

Filtered Project(const Arguments& arguments, StepBuilder& step) {
  arguments.RequireDepth("it");
  const std::string name = arguments.Choice("method", {"max", "mean", "sum"});
  using enum Projection::Method;
  const Projection::Method method = name == "max" ? kMaximum : (name == "mean" ? kMean : kSum);
  step.plan().demands().floats |= method == kSum;  // Few sums would fit the input's type.
  return step.ReshapeDepth(Projection{method, step.skips_missing()}, step.PlainInput());
}

// `turn` is the orientation that would display the upright image as it is to be.
Filtered Turn(StepBuilder& step, int turn) {
  const int orientation = step.image().orientation;
  if (turn == 1 && orientation == 1) return step.InputToMove();
  return step.Apply(Remap{Turning{ThenTurned(orientation, turn), true}});
}

Filtered Rotate(const Arguments& arguments, StepBuilder& step) {
  if (arguments.Has("cw") == arguments.Has("ccw"))
    throw Error(Reason::kBadStep, "give one of cw= and ccw=, such as cw=90");
  const char* key = arguments.Has("cw") ? "cw" : "ccw";
  const double quarters = std::fmod(arguments.Number(key), 360) / (arguments.Has("cw") ? 90 : -90);
  if (quarters != std::round(quarters)) arguments.Refuse(key, "a multiple of 90 degrees");
  constexpr std::array kClockwise{1, 6, 3, 8};
  return Turn(step, kClockwise.at((static_cast<int>(quarters) + 4) % 4));
}

Filtered Flip(const Arguments& arguments, StepBuilder& step) {
  if (!arguments.Has("direction"))
    throw Error(Reason::kBadStep, "it needs direction=horizontal or direction=vertical");
  return Turn(step,
              arguments.Choice("direction", {"horizontal", "vertical"}) == "horizontal" ? 2 : 4);
}

Filtered Upright(const Arguments& /*arguments*/, StepBuilder& step) { return Turn(step, 1); }

}  // namespace

std::vector<FilterEntry> GeometryFilters() {
  const auto entry = [](const FilterInfo& info, auto build, auto need) {
    return FilterEntry{.info = info, .build = build, .keeps_shape = false, .need = need};
  };
  const auto moves = Needing<ColourNeed::kAny>;
  const ParameterInfo value{"value", "",
                            "of the canvas: a number, one for each channel, white, black or "
                            "missing; by default 0, and transparent"};
  return {
      InDepth(
          entry({"resize",
                 "changes the size, without aliasing",
                 {{"width", "", "of a box to fit, as the image is displayed"},
                  {"height", "", "of that box"},
                  {"factor", "", "multiplies both sides, instead of a box"},
                  {"method", "lanczos", "lanczos, area, linear, cubic or nearest"},
                  {"enlarge", "1", "0 leaves a smaller image as it is"},
                  {"stretch", "0", "1 fills the box, and does not keep the proportions"},
                  {"fit", "inside",
                   "inside or outside the box; cover crops to it, and contain pads to it"},
                  value,
                  {"depth", "", "the slices of a volume; by default only a factor changes them"},
                  {"factor_z", "", "multiplies those instead; by default factor"}}},
                Resize, NeedOfResize)),
      InDepth(entry({"crop",
                     "keeps a rectangle of the image as it is displayed",
                     {{"width", "", "of the rectangle, in pixels"},
                      {"height", "", "of the rectangle"},
                      {"x", "", "its left edge, counted from 0; by default it is centred"},
                      {"y", "", "its top edge; by default it is centred"},
                      {"depth", "", "the slices to keep of a volume; by default all"},
                      {"z", "", "the first of them; by default they are centred"}}},
                    CropOf, moves)),
      InDepth(entry({"project",
                     "makes a volume one image, along its depth",
                     {{"method", "max", "max, mean or sum; a sum is f32 unless a type is given"}}},
                    Project, Needing<ColourNeed::kWorking>)),
      entry({"pad",
             "centres the image on a larger canvas, which border= may fill",
             {{"width", "", "of the canvas, as the image is displayed"},
              {"height", "", "of the canvas"},
              value}},
            Pad, Needing<ColourNeed::kConverted>),
      InDepth(entry({"bin",
                     "makes each square block one pixel, and drops what is left over",
                     {{"size", "2", "the side of a block"},
                      {"sum", "0", "1 adds its samples up, and 0 takes their mean"}}},
                    Bin, Needing<ColourNeed::kLinear>)),
      entry({"rotate",
             "turns the image as it is displayed",
             {{"cw", "", "degrees clockwise, a multiple of 90"}, {"ccw", "", "or anticlockwise"}}},
            Rotate, moves),
      entry({"flip",
             "mirrors the image as it is displayed",
             {{"direction", "", "horizontal swaps left and right, and vertical top and bottom"}}},
            Flip, moves),
      entry({"upright", "stores the pixels as they are displayed, and resets the orientation", {}},
            Upright, moves),
  };
}

}  // namespace sluice
