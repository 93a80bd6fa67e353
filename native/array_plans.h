#pragma once

#include <memory>
#include <vector>

#include "common/filters/chain.h"
#include "common/plan/sized_plan.h"

namespace sluice::native {

// With its references decoded, and its profile checked. Throws kBadStep or kBadOption.
std::shared_ptr<const Chain> MakeChain(std::vector<Step> steps, Options options);

// Throws kBadOption unless the named implementation runs there without waiting.
void CheckImplementation(const Options& options, MemorySpace space);

// Checks the sides of every image that the plan makes, and gives the last.
Shape CheckedOutputShape(const SizedPlan& sized);

// A chain, resolved for the arrays of one shape.
struct ArrayPlans {
  // Throws for a shape that the chain cannot take.
  ArrayPlans(const Chain& chain, const Shape& shape);

  Shape input;
  Shape output;
  std::shared_ptr<const Plan> interleaved;
  // One for each channel as an image of its own, where that gives the same result. Otherwise none.
  std::vector<std::shared_ptr<const Plan>> planes;
  std::vector<std::string> warnings;
};

}  // namespace sluice::native
