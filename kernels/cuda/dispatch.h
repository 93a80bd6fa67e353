#pragma once

#include "common/operations/all.h"
#include "kernels/cuda/choice.h"

namespace sluice::cuda {

// From an operation to its code. An operation without that code does not compile.
Choice ChooseFor(const Operation& operation, const PassBatch& batch, const Target& target);

}  // namespace sluice::cuda
