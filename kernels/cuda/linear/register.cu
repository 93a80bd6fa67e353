// `register`: many outputs a thread, so that one shared load feeds many multiply-adds.
//
// A thread has a run of 32 outputs in one row, and loops over the rows of taps. The loop's body is
// unrolled for the kernel's width: it reads the run and its halo in 16-byte loads, and the taps,
// which are a kernel argument, as uniform operands. Over nine tenths of it are FFMA, and it is
// small enough to stay in the instruction cache. The lanes of a warp are in different rows, so the
// sums go out through shared memory.
//
// The register_*.cu files hold the forms for what this one does not take, or takes less well.

#include "kernels/cuda/device/tile_store.cuh"
#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/register_window.cuh"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {
namespace {

constexpr int kWarps = kTileWidth / kRunOutputs;
constexpr Extent kTile{kTileWidth, kWarp};

template <int kWidth>
constexpr int kPitch = OddPitch(kTileWidth + Halo<kWidth>::kWidth);

template <int kWidth>
__global__ void __launch_bounds__(kWarp* kWarps, RunBlocks(SumsInParts(kWidth)))
    RegisterKernel(const __grid_constant__ DeviceBatch batch,
                   const __grid_constant__ RowTaps<kWidth> taps) {
  using Margin = Halo<kWidth>;
  extern __shared__ __align__(16) float plane[];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kTile);
  const Window window =
      WindowOf(tile, Margin::kLeft, batch.anchor_y, {Margin::kWidth, batch.kernel_height - 1});
  LoadWindow<kPitch<kWidth>, kWarps>(batch, tile, window, plane);

  float* corner = plane + threadIdx.x * kPitch<kWidth> + threadIdx.y * kRunOutputs;
  float sums[kRunOutputs] = {};
  AddRows<kPitch<kWidth>>(corner, taps, batch.kernel_height, sums);
  StoreRuns<kPitch<kWidth>, kWarps, kTile.height>(batch, tile, sums, corner, plane);
}

template <int kWidth>
Launch PrepareWidth(const PassBatch& batch, Workspace& workspace) {
  const std::size_t floats = (kTile.height + batch.kernel().height() - 1) * kPitch<kWidth>;
  const Block block{dim3(kWarp, kWarps), floats * sizeof(float),
                    kLightOutput + batch.kernel().bounds().area()};
  return Bind(RegisterKernel<kWidth>, block, workspace, UploadBatch(batch, kTile, workspace),
              RowTaps<kWidth>(batch.kernel()));
}

}  // namespace

Prepare* FindUnrolledRegister(const PassBatch& batch) {
  if (!FitsRowTaps(batch.kernel()) || !batch.SharesTaps()) return nullptr;
  return FindInstance(batch.kernel().width(), UnrolledWidths{},
                      [](auto width) -> Prepare* { return PrepareWidth<decltype(width)::value>; });
}

}  // namespace sluice::cuda
