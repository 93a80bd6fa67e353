#pragma once

#include "common/operations/pick.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/point/forms.h"

namespace sluice::cuda {

inline Choice Choose(const Pick& /*operation*/, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"copy", PreparePick};
}

}  // namespace sluice::cuda
