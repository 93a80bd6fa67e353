#pragma once

#include "kernels/cuda/choice.h"
#include "kernels/cuda/volume/forms.h"

namespace sluice::cuda {

inline Choice Choose(const VolumeCorrelation& correlation, const PassBatch& batch,
                     const Target& target) {
  if (correlation.kernel->separable()) return ChooseSeparableVolume(correlation);
  if (correlation.transforms() && target.load_cufft().ok())
    return ChooseVolumeFft(correlation, batch);
  return ChooseDenseVolume(correlation, batch);
}

}  // namespace sluice::cuda
