#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/filters/arguments.h"
#include "common/filters/plan_builder.h"

namespace sluice {

// What a filter makes of its step's input: a correlation that is yet to be added, so that the rest
// of the step can be folded into it, or a value that is there.
using Filtered = std::variant<LinearFilter, Value>;

enum class Missing { kSpread, kIgnore, kFill };

// The parameters that every step has. With all of them, a step's result is
// |input - filtered| * scale + offset.
struct StepSettings {
  Sampling sampling;
  std::optional<Missing> missing;  // Unset: kIgnore where the image names a no-data value.
  bool subtract = false;
  bool absolute = false;
  double scale = 1;
  double offset = 0;
  double range = 1;  // Multiplies all that the step writes, alpha too.

  [[nodiscard]] bool Computes() const { return subtract || absolute || scale != 1 || offset != 0; }
  [[nodiscard]] bool LeavesResultAlone() const { return !Computes() && range == 1; }
};

// Appends the passes of one step to a plan, with the rules for alpha and for missing samples that
// all filters share. Throws kBadStep.
class StepBuilder {
 public:
  // The plan's step has begun.
  StepBuilder(PlanBuilder& plan, const StepSettings& settings);

  [[nodiscard]] PlanBuilder& plan() const { return builder_; }
  // The channel that work on single samples leaves alone, or kNoChannel. Premultiplied alpha is
  // that too, though windows filter it like any other.
  [[nodiscard]] int alpha() const;
  // The channels before it.
  [[nodiscard]] int filtered_channels() const {
    return image_.channels.count - (alpha() != kNoChannel ? 1 : 0);
  }
  [[nodiscard]] const StepImage& image() const { return image_; }
  [[nodiscard]] const Sampling& sampling() const { return settings_.sampling; }
  // Whether NaNs can occur, and are to be left out.
  [[nodiscard]] bool skips_missing() const { return skips_missing_; }
  void IgnoreMissingByDefault();

  // For a filter that gives its values a new range. Returns what it must multiply alpha by.
  float SetRange(float white);
  // For what another image might allow. It throws, unless the plan only serves to check the steps.
  void RefuseImage(const std::string& cause) const;
  // A parameter's number for each of the filtered channels. It may give one for all, or one for
  // each channel of a pixel or of a hyperstack.
  [[nodiscard]] std::vector<double> ForEachChannel(const Arguments& arguments,
                                                   std::string_view key) const;

  // The step's input with its hidden colours, for work on single pixels or weighted by alpha.
  Value PlainInput();
  // The same for a filter that only moves samples, or does nothing. They stay as they are, unless
  // the rest of the step computes with them.
  Value InputToMove();
  // The step's input, in which missing samples are NaN, and no colour is hidden under zero alpha.
  Value Input();
  // The same, in a type that holds the border's value too. For Median and Extremum.
  Value InputWithBorder();

  // The taps that `make` gives, which are made once for all the plans of a chain. `name` tells a
  // step's kernels apart, and must differ wherever the image changes their taps.
  LinearFilter CachedFilter(const std::string& name, const std::function<LinearFilter()>& make);
  std::shared_ptr<const Kernel> CachedKernel(const std::string& name,
                                             const std::function<Kernel()>& make);

  // A Correlation's kernel may have depth.
  Value Add(Operation operation, Value input, std::optional<Value> second_input = {});
  // A correlation, and then a correction of its sums by `other`.
  Value AddCorrected(const Correlation& correlation, Value input,
                     const point::Correction& correction, Value other);
  // An operation that is the whole filter, and that sees to alpha itself.
  Value Apply(const Operation& operation);
  // The same for one that never counts a missing sample. `table` is its second input.
  Value ApplyToSamples(const Operation& operation, std::optional<Value> table = {});
  // An operation that changes the size or the channels, and sees to alpha itself.
  Value Reshape(Operation operation, Value input);
  // A plain correlation of the input. One that averages leaves missing samples out.
  Value Correlate(const std::shared_ptr<const Kernel>& kernel);
  // A blur of any value, to the last place of each sum. It fills what missing samples it can.
  Value Average(const std::shared_ptr<const Kernel>& kernel, Value value);
  // `sizing` is of the stored pixels, and `depth` of a volume's slices. One at least is given.
  Value Resize(const std::optional<Sizing>& sizing, const std::optional<Sizing>& depth,
               Interpolation interpolation);
  // As Reshape, along the depth of a volume.
  Value ReshapeDepth(Operation operation, Value input);
  // For a value that has filled missing samples: makes them missing again, unless the step says
  // `fill`.
  Value KeepMissing(Value value);

  // Ends the step, whose result is then the plan's last pass.
  void Conclude(const Filtered& filtered);

 private:
  // PlainInput, ready to be multiplied by alpha.
  Value InputToPremultiply();
  Value CorrelateVolume(Correlation correlation, Value input);
  Value ResizeAroundMissing(const std::function<Value(Value, bool)>& resample);
  [[nodiscard]] bool Renormalizes(const Kernel& kernel) const;
  void ConcludeLinear(const std::shared_ptr<const Kernel>& kernel, double gain, double input_gain);
  void ConcludeValue(Value value, double gain, double input_gain);

  PlanBuilder& builder_;
  StepSettings settings_;
  StepImage image_;
  bool has_alpha_;
  bool has_mask_;
  bool skips_missing_;
  std::optional<Value> input_;
  std::optional<Value> bled_input_;
  bool wrote_alpha_ = false;  // The filter has seen to alpha, so the input's is not restored.
};

}  // namespace sluice
