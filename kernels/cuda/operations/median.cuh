#pragma once

#include "common/operations/median.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/nonlinear/forms.h"

namespace sluice::cuda {

inline Choice Choose(const Median& median, const PassBatch& batch, const Target& target) {
  if (Prepare* network = FindMedianNetwork(median, batch)) return {"network", network};
  if (Prepare* bytes = FindByteMedian(median, batch, target)) return {"histogram", bytes};
  if (Prepare* ranks = FindRankMedian(median, target)) return {"histogram", ranks};
  return {"counting", std::bind_front(PrepareCountingMedian, std::cref(median))};
}

}  // namespace sluice::cuda
