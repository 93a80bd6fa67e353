#pragma once

#include <vector>

#include "common/plan/selection.h"
#include "common/plan/sized_plan.h"

namespace sluice {

// Throws kTooLarge or kBadStep where the plan cannot run in blocks on an image of its size.
void CheckCanRunInBlocks(const SizedPlan& sized);

// What the blocks make once so many of the plan's tables are known: the input of the next pass
// that measures, or else the result.
Value GoalOf(const Plan& plan, std::size_t tables);

// Which places a block holds of each image in a plan. Passes that ignore position run on those as
// if they were the whole. What they get wrong beside a cut lies where no later pass reads.
class Holdings {
 public:
  // For `part` of the `goal`. Only the last so many `iterations` of a step are given their whole
  // reach; zero stands for all. It borrows the plan.
  Holdings(const SizedPlan& sized, Value goal, const Rect& part, int iterations);

  [[nodiscard]] Selections Of(Value value) const;

  // Whether a pass gives its output other places along this axis than its input has.
  static bool Moves(const Pass& pass, Axis axis);
  // The sources of the whole output of a Crop or a Remap. Along the depth, only `down` counts.
  [[nodiscard]] PixelSources SourcesOf(Value pass) const;
  // Of the whole output of a Resample.
  [[nodiscard]] Resampling LineOf(Value pass) const;

 private:
  [[nodiscard]] Selections ReadBy(Value pass, const Selections& written) const;
  [[nodiscard]] Selection UnderWindows(Value pass, Axis axis, const Selection& written) const;
  void Need(Value value, const Selections& more);

  const SizedPlan& sized_;
  int iterations_;
  // For each value and axis, the passes before it that moved that axis. Values for which those are
  // as many line up, and hold the same places.
  std::vector<std::array<int, 3>> moves_;
  std::vector<Selections> held_;   // By that number.
  std::vector<Selections> needs_;  // For each value.
};

}  // namespace sluice
