#pragma once

#include "common/operations/median.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/nonlinear/forms.h"

namespace sluice::cuda {

inline Choice Choose(const Median& median, const PassBatch& batch, const Target& /*target*/) {
  if (Prepare* network = FindMedianNetwork(median, batch)) return {"network", network};
  return {"counting", std::bind_front(PrepareCountingMedian, std::cref(median))};
}

}  // namespace sluice::cuda
