#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "common/filters/arguments.h"
#include "common/filters/step_builder.h"
#include "sluice/info.h"

// The catalogue's entries.
namespace sluice {

constexpr int kMostChannels = 4096;

template <ColourNeed kNeed>
ColourNeed Needing(const Arguments& /*arguments*/) {
  return kNeed;
}

struct FilterEntry {
  FilterInfo info;
  Filtered (*build)(const Arguments& arguments, StepBuilder& step);
  std::string_view other_name;  // Another spelling, which is not listed.
  bool keeps_shape = true;      // So it can apply to one channel.
  ColourNeed (*need)(const Arguments& arguments) = Needing<ColourNeed::kWorking>;
  bool sets_range = false;  // By StepBuilder::SetRange.
  bool has_depth = false;   // It has a meaning in a volume.
};

inline FilterEntry InDepth(FilterEntry entry) {
  entry.has_depth = true;
  return entry;
}

std::vector<FilterEntry> LinearFilters();
std::vector<FilterEntry> NonlinearFilters();
std::vector<FilterEntry> DenoisingFilters();
std::vector<FilterEntry> GeometryFilters();
std::vector<FilterEntry> ColourFilters();
std::vector<FilterEntry> WholeImageFilters();

// The entry of a filter that is one operation and changes the shape. The operation's own file
// describes the filter and reads its arguments.
template <class Kind, ColourNeed kNeed>
FilterEntry OperationFilter(std::string_view other_name = {}) {
  return {Kind::Describe(),
          [](const Arguments& arguments, StepBuilder& step) -> Filtered {
            return step.Apply(Kind::From(arguments, step.image()));
          },
          other_name, false, Needing<kNeed>};
}

// `sigma_key` names the parameter; `size`, `sigma_y` and KEY_z count where they are given.
std::shared_ptr<const Kernel> GaussianKernel(const Arguments& arguments, std::string_view sigma_key,
                                             StepBuilder& step);
// The same function on every channel but alpha.
Value ApplyTone(StepBuilder& step, const Tone& tone);
// The taps that are attached to the step, or in its `taps`.
Taps GivenTaps(const Arguments& arguments);

}  // namespace sluice
