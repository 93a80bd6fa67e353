#pragma once

#include <cstddef>
#include <vector>

#include "kernels/cuda/batch.h"
#include "kernels/cuda/linear/implementation.h"

// The teaching implementations: the steps from a naive kernel to `register`, and the studies that
// measure one change each. `auto` never takes them. docs/kernels.md explains each.
namespace sluice::cuda {

const std::vector<Implementation>& Ladder();

Prepare PrepareNaive;
Prepare PrepareCoalesced;

enum class TapsIn { kConstant, kReadOnlyCache };
constexpr std::size_t kSharedFloats = 12288;  // The 48 KiB that a block has on every GPU.
inline std::size_t SharedHaloFloats(const Kernel& kernel, int side) {
  return static_cast<std::size_t>(side + kernel.width() - 1) * (side + kernel.height() - 1);
}
// For tiles of `side` squared, whose SharedHaloFloats are at most kSharedFloats.
Launch PrepareShared(const PassBatch& batch, Workspace& workspace, int side, TapsIn taps_in);

Launch PrepareTexture(const PassBatch& batch, Workspace& workspace, int most_dimensions);

// With 4 x `rows` outputs a thread (1, 2, 4 or 8), for a centred kernel of kStudiedSize squared.
constexpr int kStudiedSize = 11;
Launch PrepareRegisterStudy(const PassBatch& batch, Workspace& workspace, int rows);

}  // namespace sluice::cuda
