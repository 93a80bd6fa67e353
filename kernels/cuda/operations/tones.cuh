#pragma once

#include "common/operations/tones.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/point/forms.h"
#include "kernels/cuda/point/tone_list.h"

namespace sluice::cuda {

inline Choice Choose(const Tones& /*operation*/, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {kPointName, PreparePoint, 0, kByteTableBytes};
}

}  // namespace sluice::cuda
