// The general form of `register`, for all images or for those that a transform has flagged.

#include <algorithm>

#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/register_general.cuh"
#include "kernels/cuda/pacer.h"

namespace sluice::cuda {
namespace {

__global__ void __launch_bounds__(kWarp* general::kWarps, 4)
    GeneralKernel(const __grid_constant__ DeviceBatch batch, const int* flags) {
  __shared__ alignas(16) float plane[general::kPlaneFloats];
  __shared__ alignas(16) float taps[general::kTapFloats];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, general::kTile);
  if (flags == nullptr || flags[tile.image] != 0) general::FilterTile(batch, tile, plane, taps);
}

bool AnyIsSet(const int* flags, int count, cudaStream_t stream) {
  std::vector<int> copy(count);
  Copy(copy.data(), flags, copy.size() * sizeof(int), stream);
  Check(cudaStreamSynchronize(stream), "downloading a table");
  return std::ranges::count(copy, 0) < count;
}

}  // namespace

Launch PrepareGeneralWhereFlagged(const PassBatch& batch, Workspace& workspace, const int* flags) {
  const Block block = general::BlockFor(batch.kernel());
  const DeviceBatch table = UploadBatch(batch, general::kTile, workspace, general::PaddedTaps);
  Launch launch = Bind(GeneralKernel, block, workspace, table, flags);
  const DeviceAttributes& device = workspace.device();
  if (flags == nullptr || !workspace.pacer().waits() ||
      LoadOf(table, block.instructions, device) <= PieceLoad(device)) {
    return launch;
  }
  // Flags are rare, and one wait to read them is quicker than a wait after each empty piece.
  return [launch, flags, count = table.image_count, stream = workspace.stream()] {
    if (AnyIsSet(flags, count, stream)) launch();
  };
}

Launch PrepareGeneralRegister(const PassBatch& batch, Workspace& workspace) {
  return PrepareGeneralWhereFlagged(batch, workspace, nullptr);
}

}  // namespace sluice::cuda
