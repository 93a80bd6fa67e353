#pragma once

#include "common/operations/extremum.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/nonlinear/forms.h"

namespace sluice::cuda {

inline Choice Choose(const Extremum& extremum, const PassBatch& batch, const Target& target) {
  if (Prepare* network = FindExtremumNetwork(extremum, batch)) return {"network", network};
  if (batch.AllowsRawRows() && RunsSharedBytes(extremum, batch) <= target.shared_bytes) {
    return {"runs", std::bind_front(PrepareRuns, std::cref(extremum))};
  }
  return {"direct", std::bind_front(PrepareDirectExtremum, std::cref(extremum))};
}

}  // namespace sluice::cuda
