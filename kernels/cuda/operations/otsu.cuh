#pragma once

#include "common/operations/otsu.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/measures/forms.h"

namespace sluice::cuda {

inline Choice Choose(const Otsu& /*operation*/, const PassBatch& batch, const Target& /*target*/) {
  return {kMeasureName, PrepareOtsu, OtsuTemporaryBytes(batch)};
}

}  // namespace sluice::cuda
