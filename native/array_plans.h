#pragma once

#include <memory>
#include <vector>

#include "common/filters/chain.h"
#include "common/plan/sized_plan.h"

namespace sluice::native {

// Throws kBadOption unless the named implementation runs there without waiting.
void CheckImplementation(const Options& options, MemorySpace space);

// Checks the sides of every image that the plan makes, and gives the last.
Shape CheckedOutputShape(const SizedPlan& sized);

// The plan for an image of an array, in the array's colour space. It may be one channel of a stack.
std::shared_ptr<const Plan> PlanOfArray(const Chain& chain, const Shape& shape,
                                        std::vector<std::string>& warnings, int stack_channel = 0,
                                        int stack_channels = 1);

// As ArrayPlans::planes, from the plan for all channels together.
std::vector<std::shared_ptr<const Plan>> PlansOfPlanes(const Chain& chain, const Plan& whole);

// A chain, resolved for the arrays of one shape.
struct ArrayPlans {
  // Throws for a shape that the chain cannot take.
  ArrayPlans(const Chain& chain, const Shape& shape);
  // For a plan that is made already, such as a block's.
  ArrayPlans(std::shared_ptr<const Plan> plan, const Shape& shape);

  Shape input;
  Shape output;
  std::shared_ptr<const Plan> interleaved;
  // One for each channel as an image of its own, where that gives the same result. Otherwise none.
  std::vector<std::shared_ptr<const Plan>> planes;
  std::vector<std::string> warnings;
};

}  // namespace sluice::native
