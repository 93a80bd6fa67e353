#pragma once

#include <span>
#include <string_view>

#include "kernels/cuda/batch.h"

// The kernels that correlate on the tensor cores, as those of linear/forms.h do without them.
namespace sluice::cuda {

constexpr std::string_view kTensorName = "tensor";
constexpr int kLeastTensorSm = 80;
// Beyond it the sums would need compensating, and a transform is quicker.
constexpr int kLargestTensorSide = 97;
// For the banded matrices of a chain of rank one, and for those of a matrix product of the others.
constexpr std::size_t kMostBandBytes = 160 << 10;
constexpr std::size_t kBandBytesOfProduct = 512;

// Any type, and taps of each image's own.
Prepare PrepareTensorPlanes;
// The matrix products that it makes for 128 outputs, as the next two count theirs.
int TensorPlanesProducts(const Kernel& kernel);
// The windows of samples that it loads for a tile.
int TensorPlanesParts(const Kernel& kernel);

// u8.
Prepare* FindTensorBytes(const PassBatch& batch);
int TensorBytesProducts(const PassBatch& batch);

// Integers, and taps of rank one.
Prepare* FindTensorSeparable(const PassBatch& batch);
int TensorSeparableProducts(const PassBatch& batch);

// How many of these passes, from the first, that last kernel can run as one.
std::size_t CountTensorChain(std::span<const PassBatch> passes);
Launch PrepareTensorChain(std::span<const PassBatch> passes, Workspace& workspace);

}  // namespace sluice::cuda
