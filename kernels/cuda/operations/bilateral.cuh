#pragma once

#include "common/operations/bilateral.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/nonlinear/forms.h"

namespace sluice::cuda {

inline Choice Choose(const Bilateral& bilateral, const PassBatch& batch, const Target& target) {
  if (Prepare* sliding = FindSlidingBilateral(bilateral, batch, target)) return {"direct", sliding};
  return {"direct", std::bind_front(PrepareBilateral, std::cref(bilateral))};
}

}  // namespace sluice::cuda
