#include "common/filters/habits.h"

#include <algorithm>
#include <array>
#include <format>
#include <optional>

#include "common/base/text.h"
#include "common/filters/step_text.h"

namespace sluice {
namespace {

double NumberInStep(const StepText& step, std::string_view key, double unsaid = 0) {
  const auto found = step.values.find(key);
  return found == step.values.end() ? unsaid : ParseNumber(found->second).value_or(1);
}

std::optional<Habit> SizeWithoutSigma(const StepText& step, bool /*last*/) {
  if (step.name != "gaussian" || !step.values.contains("size")) return std::nullopt;
  const std::string size = Lower(step.values.find("size")->second);
  const double side = ParseNumber(size.substr(0, size.find('x'))).value_or(0);
  const double sigma = NumberInStep(step, "sigma", 1);
  // Up to five taps, OpenCV's sigma is near 1 too.
  if (sigma != 0 && (step.values.contains("sigma") || side <= 5)) return std::nullopt;
  return Habit{Habit::When::kAlways,
               std::format("its sigma is {} at any size; OpenCV would take sigma={:.3g}", sigma,
                           0.3 * ((side - 1) / 2 - 1) + 0.8)};
}

std::optional<Habit> UnitRangeAssumed(const StepText& step, bool /*last*/) {
  constexpr std::array<std::array<std::string_view, 3>, 3> kDefaults{
      {{"bilateral", "sigma_color", "0.1"}, {"guided", "eps", "0.01"}, {"nlmeans", "h", "0.04"}}};
  for (const auto& [name, key, value] : kDefaults) {
    if (step.name != name || step.values.contains(key)) continue;
    return Habit{Habit::When::kFloatsAreLarge,
                 std::format("its {} of {} suits floats from 0 to 1, and these are far larger; "
                             "give one in their units",
                             key, value)};
  }
  return std::nullopt;
}

// Between steps the samples are floats, so only the last step can lose a sign.
std::optional<Habit> SignLost(const StepText& step, bool last) {
  constexpr std::array kSigned{"highpass", "sobel", "scharr", "laplacian", "log", "dog", "gabor"};
  const auto axis = step.values.find("axis");
  const bool magnitude = axis != step.values.end() && Lower(axis->second) == "magnitude";
  if (!last || std::ranges::count(kSigned, step.name) == 0 || magnitude ||
      step.values.contains("abs") || step.values.contains("offset") ||
      NumberInStep(step, "subtract") != 0) {
    return std::nullopt;
  }
  return Habit{Habit::When::kResultIsUnsigned,
               "its negative results become 0 in unsigned samples; add abs=1 or an offset, or ask "
               "for i16 or f32"};
}

}  // namespace

std::vector<Habit> HabitsIn(std::span<const Step> steps) {
  std::vector<Habit> habits;
  for (const Step& step : steps) {
    if (step.text.size() > 256) continue;  // It holds taps, which are slow to take apart again.
    const StepText parts = SplitStep(step.text);
    for (const auto find : {SizeWithoutSigma, UnitRangeAssumed, SignLost}) {
      std::optional<Habit> habit = find(parts, &step == &steps.back());
      if (!habit || std::ranges::count(habits, habit->when, &Habit::when) > 0) continue;
      habit->warning =
          std::format("{}{}: {}", kHabitWarningStart, Quoted(step.text), habit->warning);
      habits.push_back(*std::move(habit));
    }
  }
  return habits;
}

}  // namespace sluice
