// `register`: chooses among the unrolled instances and the general form.

#include <utility>

#include "kernels/cuda/implementations.h"
#include "kernels/cuda/register_unrolled.cuh"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {
namespace {

template <int... kSizes>
Prepare* FindUnrolled(int size, std::integer_sequence<int, kSizes...> /*sizes*/) {
  Prepare* found = nullptr;
  ((found = size == kSizes ? PrepareUnrolled<kSizes, UnrolledTiling(kSizes)> : found), ...);
  return found;
}

}  // namespace

Launch PrepareRegister(const PassBatch& batch, Workspace& workspace) {
  if (Prepare* bytes = FindByteRegister(batch)) return bytes(batch, workspace);
  const Kernel& kernel = batch.kernel();
  Prepare* unrolled = kernel.IsCentredSquare() && batch.SharesTaps()
                          ? FindUnrolled(kernel.width(), UnrolledSizes{})
                          : nullptr;
  return (unrolled != nullptr ? unrolled : PrepareGeneralRegister)(batch, workspace);
}

}  // namespace sluice::cuda
