#pragma once

#include <span>
#include <type_traits>
#include <utility>

#include "kernels/cuda/batch.h"

// The kernels that correlate. selection.cpp chooses among them. A Find function returns null where
// its kernel has no instance for the batch, and makes no call to the GPU.
namespace sluice::cuda {

// `instance(std::integral_constant<int, size>())` where `size` is one of kSizes, else null.
template <int... kSizes, class Instance>
Prepare* FindInstance(int size, std::integer_sequence<int, kSizes...> /*sizes*/,
                      Instance instance) {
  Prepare* found = nullptr;
  ((found = size == kSizes ? instance(std::integral_constant<int, kSizes>()) : found), ...);
  return found;
}

Prepare* FindByteRegister(const PassBatch& batch);
// Whether it has the quicker code, for rows that begin at multiples of eight bytes.
bool HasAlignedBytes(const PassBatch& batch);
Prepare* FindTmaRegister(const PassBatch& batch);
Prepare* FindUnrolledRegister(const PassBatch& batch);
Prepare PrepareColumnRegister;
Prepare PrepareGeneralRegister;
// The same, for only those images whose flag on the device is set when it runs.
Launch PrepareGeneralWhereFlagged(const PassBatch& batch, Workspace& workspace, const int* flags);

Prepare* FindSeparableInOneLaunch(const PassBatch& batch);
// A separable kernel as two launches, with an f32 image between them.
Launch PrepareColumnsThenRows(const PassBatch& batch, Workspace& workspace, Prepare* columns,
                              Prepare* rows);
std::size_t BytesBetweenLaunches(const PassBatch& batch);
Prepare PrepareRunningSum;

// Sets PassImage::non_finite for each image that has a NaN, an infinity or a value near one.
Prepare PrepareFft;
// The same, and then those images again, directly.
Prepare PrepareFftOrDirect;
std::size_t FftTemporaryBytes(const PassBatch& batch);

// How many of these passes, from the first, can run as one launch: correlations, with any tones
// before and after them.
std::size_t CountFusable(std::span<const PassBatch> passes);
Launch PrepareFused(std::span<const PassBatch> passes, Workspace& workspace);

// The same for a resize, with a crop and tones after it, and on u8 with tones before it.
std::size_t CountResize(std::span<const PassBatch> passes);
Launch PrepareResize(std::span<const PassBatch> passes, Workspace& workspace);

}  // namespace sluice::cuda
