#pragma once

#include <memory>
#include <string>
#include <vector>

#include "native/array_plans.h"
#include "native/cuda/call_cache.h"
#include "sluice/pipeline.h"

namespace sluice::native {

// As Pipeline::Run. `device_calls` must serve no other plans for arrays of this shape.
std::vector<std::string> RunPlans(const Chain& chain,
                                  const std::shared_ptr<const ArrayPlans>& plans,
                                  const ConstArrayView& input, const ArrayView& output,
                                  const RunOptions& options, CallCache& device_calls);

}  // namespace sluice::native
