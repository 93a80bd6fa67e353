#pragma once

#include "common/operations/nl_means.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/nonlinear/forms.h"

namespace sluice::cuda {

inline Choice Choose(const NlMeans& /*operation*/, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"patches", PrepareNlMeans};
}

}  // namespace sluice::cuda
