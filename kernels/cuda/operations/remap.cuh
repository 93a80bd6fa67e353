#pragma once

#include "common/operations/remap.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/point/forms.h"

namespace sluice::cuda {

inline Choice Choose(const Remap& /*operation*/, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"copy", PrepareRemap};
}

}  // namespace sluice::cuda
