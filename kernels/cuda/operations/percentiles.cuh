#pragma once

#include "common/operations/percentiles.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/measures/forms.h"

namespace sluice::cuda {

inline Choice Choose(const Percentiles& /*operation*/, const PassBatch& batch,
                     const Target& /*target*/) {
  return {kMeasureName, PreparePercentiles, PercentilesTemporaryBytes(batch)};
}

}  // namespace sluice::cuda
