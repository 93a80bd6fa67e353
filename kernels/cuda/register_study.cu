// The unrolled kernel with other numbers of outputs a thread, and all else the same.

#include "kernels/cuda/implementations.h"
#include "kernels/cuda/register_unrolled.cuh"

namespace sluice::cuda {
namespace {

template <int kRows>
constexpr Prepare* kWithRows =
    PrepareUnrolled<kStudiedSize, RegisterTiling{kRows, 4, 8 / kRows, 6}>;

}  // namespace

Launch PrepareRegisterStudy(const PassBatch& batch, Workspace& workspace, int rows) {
  Prepare* prepare = kWithRows<1>;
  if (rows == 2) prepare = kWithRows<2>;
  if (rows == 4) prepare = kWithRows<4>;
  if (rows == 8) prepare = kWithRows<8>;
  return ForEachKernel(batch, [&](const PassBatch& part) { return prepare(part, workspace); });
}

}  // namespace sluice::cuda
