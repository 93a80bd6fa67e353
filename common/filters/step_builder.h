#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "common/plan/plan.h"

namespace sluice {

// result = (kernel * input) * gain + input * input_gain
struct LinearFilter {
  Kernel kernel;
  double gain = 1;
  double input_gain = 0;
};

// What a filter makes of its step's input: a correlation that is yet to be added, so that the rest
// of the step can be folded into it, or a value that is there.
using Filtered = std::variant<LinearFilter, Value>;

enum class Missing { kSpread, kIgnore, kFill };

// The parameters that every step has. Its result is |input - filtered| * scale + offset at most.
struct StepSettings {
  Sampling sampling;
  std::optional<Missing> missing;  // Unset: kIgnore where the image names a no-data value.
  bool subtract = false;
  bool absolute = false;
  double scale = 1;
  double offset = 0;
  double range = 1;  // Multiplies all that it writes, alpha too.
};

// Appends the passes of one step to a plan, with the rules for alpha and for missing samples that
// all filters share. Throws kBadStep.
class StepBuilder {
 public:
  StepBuilder(Plan& plan, const StepSettings& settings);

  // The type that the image had before the first step.
  [[nodiscard]] SampleType source() const { return plan_.kind.type; }
  [[nodiscard]] Value input() const { return input_; }
  [[nodiscard]] const Sampling& sampling() const { return settings_.sampling; }
  // Whether NaNs can occur, and are to be left out.
  [[nodiscard]] bool skips_missing() const { return skips_missing_; }
  void IgnoreMissingByDefault();

  Value Add(Operation operation, Value source, std::optional<Value> second = {});
  // A plain correlation of the input. One that averages leaves missing samples out.
  Value Correlate(Kernel kernel);
  // The input, in a type that holds the border's value too. For Median and Extremum.
  Value InputWithBorder();
  Value Resize(const Sizing& sizing, Interpolation interpolation);
  // For a value that has filled missing samples: makes them missing again, unless the step says
  // `fill`.
  Value KeepMissing(Value value);

  // Ends the step, whose result is then the plan's last pass.
  void Conclude(Filtered filtered);

 private:
  [[nodiscard]] bool Renormalizes(const Kernel& kernel) const;
  void ConcludeLinear(Kernel kernel, double gain, double input_gain);
  void ConcludeValue(Value value, double gain, double input_gain);

  Plan& plan_;
  StepSettings settings_;
  Value input_;
  bool skips_missing_;
  std::optional<Value> alpha_from_;  // Where the step has filtered alpha.
};

// Before the first step, and after the last. The second throws kBadOption where the output's type
// cannot hold the no-data value.
void BeginPlan(Plan& plan);
void EndPlan(Plan& plan);

}  // namespace sluice
