#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "common/filters/arguments.h"
#include "common/filters/step_builder.h"
#include "sluice/info.h"

// The catalogue's entries.
namespace sluice {

struct FilterEntry {
  FilterInfo info;
  Filtered (*build)(const Arguments& arguments, StepBuilder& step);
  std::string_view other_name;  // Another spelling, which is not listed.
};

std::vector<FilterEntry> LinearFilters();
std::vector<FilterEntry> NonlinearFilters();

// The entry of a filter that is one operation, whose own file describes the filter and reads its
// arguments.
template <class Kind>
FilterEntry OperationFilter(std::string_view other_name = {}) {
  return {Kind::Describe(),
          [](const Arguments& arguments, StepBuilder& step) -> Filtered {
            return step.Apply(Kind::From(arguments, step.image()));
          },
          other_name};
}

// `sigma_key` names the parameter; `size` and `sigma_y` count where they are given.
std::shared_ptr<const Kernel> GaussianKernel(const Arguments& arguments, std::string_view sigma_key,
                                             StepBuilder& step);
// The taps that are attached to the step, or in its `taps`.
Taps GivenTaps(const Arguments& arguments);

}  // namespace sluice
