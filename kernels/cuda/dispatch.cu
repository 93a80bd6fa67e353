#include "kernels/cuda/dispatch.h"

#include <variant>

#include "kernels/cuda/operations/all.cuh"
#include "kernels/cuda/point/forms.h"

namespace sluice::cuda {

Choice ChooseFor(const Operation& operation, const PassBatch& batch, const Target& target) {
  return std::visit([&](const auto& kind) { return Choose(kind, batch, target); }, operation);
}

}  // namespace sluice::cuda
