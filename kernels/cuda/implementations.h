#pragma once

#include <span>
#include <type_traits>
#include <utility>

#include "kernels/cuda/batch.h"

// The ways to run a pass on the GPU. selection.h chooses among them.
namespace sluice::cuda {

// Uploads what a correlation needs, and returns its launch. It keeps nothing of `batch`.
using Prepare = Launch(const PassBatch& batch, Workspace& workspace);

// `instance(std::integral_constant<int, size>())` where `size` is one of kSizes, else null.
template <int... kSizes, class Instance>
Prepare* FindInstance(int size, std::integer_sequence<int, kSizes...> /*sizes*/,
                      Instance instance) {
  Prepare* found = nullptr;
  ((found = size == kSizes ? instance(std::integral_constant<int, kSizes>()) : found), ...);
  return found;
}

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

// The fastest of the forms below.
Prepare PrepareRegister;
Prepare PreparePlaneRegister;
Prepare PrepareGeneralRegister;
Prepare PrepareColumnRegister;
// Null where no instance suits the batch.
Prepare* FindByteRegister(const PassBatch& batch);
Prepare* FindTensorRegister(const PassBatch& batch);
// With 4 x `rows` outputs a thread (1, 2, 4 or 8), for a centred kernel of kStudiedSize squared.
constexpr int kStudiedSize = 11;
Launch PrepareRegisterStudy(const PassBatch& batch, Workspace& workspace, int rows);

Prepare PrepareSeparable;
Prepare PrepareRunningSum;
// A separable kernel as two launches, with an f32 image between them.
Launch PrepareColumnsThenRows(const PassBatch& batch, Workspace& workspace, Prepare* columns,
                              Prepare* rows);

// Marks as spoiled each image that has a NaN, an infinity or a value near one.
Prepare PrepareFft;
// And then does those again, directly.
Prepare PrepareFftOrDirect;

// How many of these passes, from the first, can run as one launch.
std::size_t CountFusable(std::span<const PassBatch> passes);
Launch PrepareFused(std::span<const PassBatch> passes, Workspace& workspace);

Launch PrepareAlpha(const PassBatch& batch, const AlphaResolve& resolve, Workspace& workspace);
Launch PreparePointwise(const PassBatch& batch, const Pointwise& operation, Workspace& workspace);
Launch PrepareResample(const PassBatch& batch, const Resample& resample, Workspace& workspace);

// Null where no instance suits it.
Prepare* FindMedianNetwork(const PassBatch& batch, const Median& median);
Launch PrepareCountingMedian(const PassBatch& batch, const Median& median, Workspace& workspace);

bool RunsFit(const PassBatch& batch, const Footprint& window);
Launch PrepareRuns(const PassBatch& batch, const Extremum& extremum, Workspace& workspace);
Launch PrepareDirectExtremum(const PassBatch& batch, const Extremum& extremum,
                             Workspace& workspace);

Launch PrepareBilateral(const PassBatch& batch, const Bilateral& bilateral, Workspace& workspace);

}  // namespace sluice::cuda
