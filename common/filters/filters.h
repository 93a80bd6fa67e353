#pragma once

#include <vector>

#include "common/filters/arguments.h"
#include "common/filters/step_builder.h"
#include "sluice/info.h"

// The catalogue's entries.
namespace sluice {

struct FilterEntry {
  FilterInfo info;
  Filtered (*build)(const Arguments& arguments, StepBuilder& step);
};

std::vector<FilterEntry> LinearFilters();
std::vector<FilterEntry> NonlinearFilters();

// What both use. `sigma_key` names the parameter; `size` and `sigma_y` count where they are given.
Kernel GaussianKernel(const Arguments& arguments, std::string_view sigma_key, SampleType source);
// Those attached to the step, or in its `taps`.
Taps GivenTaps(const Arguments& arguments);

}  // namespace sluice
