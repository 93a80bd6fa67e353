#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/recipe.h"

// Steps that are valid, but that a user of OpenCV or SciPy likely meant otherwise.
namespace sluice {

// How the warning of such a step begins. It is true of every like image, so one is worth showing.
constexpr std::string_view kHabitWarningStart = "check the step ";

struct Habit {
  enum class When { kAlways, kResultIsUnsigned, kFloatsAreLarge };

  When when = When::kAlways;
  std::string warning;
};

// At most one of each kind. The steps have been checked.
std::vector<Habit> HabitsIn(std::span<const Step> steps);

}  // namespace sluice
