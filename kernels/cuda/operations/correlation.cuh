#pragma once

#include "common/operations/correlation.h"
#include "kernels/cuda/choice.h"
#include "kernels/cuda/linear/selection.h"

namespace sluice::cuda {

inline Choice Choose(const Correlation& correlation, const PassBatch& batch, const Target& target) {
  const auto [implementation, form] = Select(correlation, batch, target);
  return {implementation->name, form->find(batch), form->temporary_bytes(batch),
          form->table_bytes(batch)};
}

}  // namespace sluice::cuda
