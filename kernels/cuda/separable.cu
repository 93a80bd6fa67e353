// `separable`: a kernel of rank one as a column pass and a row pass, which is 2k multiply-adds for
// an output instead of k squared. The common sizes run in one launch, with the intermediate in
// shared memory; the others run as two launches of `register`.

#include <utility>

#include "kernels/cuda/implementations.h"
#include "kernels/cuda/register_window.cuh"
#include "kernels/cuda/tile_io.cuh"

namespace sluice::cuda {
namespace {

constexpr int kLargestInOneLaunch = 33;
constexpr int kRows = 4;
constexpr int kWarps = 8;
constexpr Extent kTile{kTileWidth, kRows * kWarps};

// The column and then the row, each padded to whole vectors.
std::vector<float> Factors(const Kernel& kernel) {
  std::vector<float> taps(kernel.column().begin(), kernel.column().end());
  taps.resize(RoundUp(kernel.height(), 4));
  taps.insert(taps.end(), kernel.row().begin(), kernel.row().end());
  return taps;
}

// Replaces the top kTile.height rows of the plane, halo columns and all, with their column sums.
template <int kSize, int kPitch>
__device__ __forceinline__ void FilterColumns(const float* column_taps, float* plane) {
  // The halo makes a row more than a warp wide, so here fewer threads take more rows each.
  constexpr int kVectorsInRow = kPitch / 4;
  constexpr int kStripRows = 8;
  constexpr int kStrips = kVectorsInRow * kTile.height / kStripRows;
  static_assert(kStrips <= kWarp * kWarps);
  const int thread = static_cast<int>(threadIdx.y * kWarp + threadIdx.x);
  float* corner = plane + thread / kVectorsInRow * kStripRows * kPitch + thread % kVectorsInRow * 4;

  float sums[kStripRows][4] = {};
  if (thread < kStrips) {
    float taps[RoundUp(kSize, 4)];
    ReadVectors(column_taps, taps);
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
__global__ void __launch_bounds__(kWarp* kWarps, 4)
    SeparableKernel(const __grid_constant__ DeviceBatch batch) {
  using Margin = Halo<kSize>;
  constexpr int kPitch = kTileWidth + Margin::kWidth;
  __shared__ alignas(16) float plane[(kTile.height + kSize - 1) * kPitch];

  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kTile);
  LoadWindow<kPitch, kWarps>(batch, tile, Margin::Around(tile), plane);
  FilterColumns<kSize, kPitch>(tile.taps, plane);

  float taps[RoundUp(kSize, 4)];
  ReadVectors(tile.taps + RoundUp(kSize, 4), taps);
  const int row = static_cast<int>(threadIdx.y) * kRows;
  float sums[kRows][4] = {};
  AddWindow<kSize, 1>(
      plane + row * kPitch + 4 * threadIdx.x, kPitch, [&](int /*i*/, int j) { return taps[j]; },
      sums);
  StoreRows(batch, tile, tile.y + row, sums, plane);
}

template <int... kRadii>
auto FindOneLaunch(int size, std::integer_sequence<int, kRadii...> /*radii*/) {
  void (*found)(DeviceBatch) = nullptr;
  ((found = size == 2 * kRadii + 3 ? SeparableKernel<2 * kRadii + 3> : found), ...);
  return found;
}

}  // namespace

Launch PrepareSeparable(const PassBatch& batch, Workspace& workspace) {
  const Kernel& kernel = batch.kernel();
  if (kernel.width() == 1 || kernel.height() == 1) return PrepareRegister(batch, workspace);
  const auto one_launch =
      FindOneLaunch(kernel.width(), std::make_integer_sequence<int, kLargestInOneLaunch / 2>{});
  if (one_launch == nullptr || !kernel.IsCentredSquare()) {
    return PrepareColumnsThenRows(batch, workspace, PrepareRegister, PrepareRegister);
  }
  return Bind(one_launch, dim3(kWarp, kWarps), workspace,
              UploadBatch(batch, kTile, workspace, Factors));
}

}  // namespace sluice::cuda
