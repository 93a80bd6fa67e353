// `separable`: a kernel of rank one as a column pass and a row pass, which is 2k multiply-adds for
// an output instead of k squared. The common sizes run in one launch, with the intermediate in
// shared memory; the others run as two launches of `register`.

#include <algorithm>

#include "kernels/cuda/device/tile_load.cuh"
#include "kernels/cuda/device/tile_store.cuh"
#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/register_window.cuh"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {
namespace {

constexpr int kRows = kSeparableTiling.rows;
constexpr int kWarps = kSeparableTiling.warps;
constexpr int kHeight = kSeparableTiling.height();

template <int kSize>
struct Factors {
  float column[kSize];
  float row[kSize];
};

// Replaces the top kHeight rows of the plane, halo columns and all, with their column sums.
template <int kPitch, int kSize>
__device__ __forceinline__ void FilterColumns(const float (&taps)[kSize], float* plane) {
  // The halo makes a row more than a warp wide, so here fewer threads take more rows each.
  constexpr int kVectorsInRow = kPitch / 4;
  constexpr int kStripRows = 8;
  constexpr int kStrips = kVectorsInRow * kHeight / kStripRows;
  static_assert(kStrips <= kWarp * kWarps);
  const int thread = static_cast<int>(ThreadIndex());
  float* corner = plane + thread / kVectorsInRow * kStripRows * kPitch + thread % kVectorsInRow * 4;

  float sums[kStripRows][4] = {};
  if (thread < kStrips) {
    AddWindow<1, kSize>(corner, kPitch, [&](int i, int /*j*/) { return taps[i]; }, sums);
  }
  __syncthreads();
  if (thread < kStrips) {
#pragma unroll
    for (int r = 0; r < kStripRows; ++r) WriteVector(corner + r * kPitch, sums[r]);
  }
  __syncthreads();
}

template <int kSize>
__global__ void __launch_bounds__(kWarp* kWarps, BlocksInSm(kSeparableTiling.blocks, kWarps))
    SeparableKernel(const __grid_constant__ DeviceBatch batch,
                    const __grid_constant__ Factors<kSize> taps) {
  using Margin = Halo<kSize>;
  constexpr int kPitch = kTileWidth + Margin::kWidth;
  __shared__ alignas(16) float plane[(kHeight + kSize - 1) * kPitch];

  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {kTileWidth, kHeight});
  LoadWindow<kPitch, kWarps>(batch, tile, Margin::Around(tile), plane);
  FilterColumns<kPitch>(taps.column, plane);

  const int row = static_cast<int>(threadIdx.y) * kRows;
  float sums[kRows][4] = {};
  AddWindow<kSize, 1>(
      plane + row * kPitch + 4 * threadIdx.x, kPitch, [&](int /*i*/, int j) { return taps.row[j]; },
      sums);
  StoreRows(batch, tile, tile.y + row, sums, plane);
}

template <int kSize>
Launch PrepareOneLaunch(const PassBatch& batch, Workspace& workspace) {
  Factors<kSize> taps{};
  std::copy_n(batch.kernel().column().begin(), kSize, taps.column);
  std::copy_n(batch.kernel().row().begin(), kSize, taps.row);
  return Bind(SeparableKernel<kSize>, dim3(kWarp, kWarps), workspace,
              UploadBatch(batch, {kTileWidth, kHeight}, workspace), taps);
}

}  // namespace

Prepare* FindSeparableInOneLaunch(const PassBatch& batch) {
  if (!batch.kernel().IsCentredSquare() || !batch.SharesTaps()) return nullptr;
  return FindInstance(batch.kernel().width(), SeparableSizes{}, [](auto size) -> Prepare* {
    return PrepareOneLaunch<decltype(size)::value>;
  });
}

}  // namespace sluice::cuda
