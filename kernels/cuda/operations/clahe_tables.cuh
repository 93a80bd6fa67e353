#pragma once

#include "common/operations/clahe_tables.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/measures/forms.h"

namespace sluice::cuda {

inline Choice Choose(const ClaheTables& /*operation*/, const PassBatch& /*batch*/,
                     const Target& /*target*/) {
  return {kMeasureName, PrepareClaheTables};
}

}  // namespace sluice::cuda
