#pragma once

#include "common/operations/footprint_rank.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/nonlinear/forms.h"

namespace sluice::cuda {

inline Choice Choose(const FootprintRank& /*operation*/, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {"counting", PrepareFootprintRank};
}

}  // namespace sluice::cuda
