#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/reference/reference.h"
#include "tests/kernels/harness.h"

namespace sluice::testing {

// A batch, and what the reference is to make of each image.
struct Case {
  std::vector<Task> tasks;
  std::vector<reference::Job> jobs;
  std::string description;
};

enum class StepKind { kDense, kRankOne, kBlur, kGaussian, kSharpen, kBox, kSobel };

// What a case must have. The rest is drawn at random.
struct CaseRules {
  std::vector<StepKind> kinds;  // To choose from. Empty: all.
  std::optional<int> steps;
  std::optional<int> size;  // Of a centred square kernel.
  std::optional<SampleType> type;
  std::optional<int> channels;
  int width_multiple = 0;  // Zero: sometimes one that vector loads like.
  int largest_kernel = 24;
  int largest_side = 150;
  bool one_size = false;
  bool finite = false;
  bool plain = false;  // No alpha, no change of type and one set of taps: what fast paths ask for.
};

Case RandomCase(std::uint32_t seed, const CaseRules& rules);

}  // namespace sluice::testing
