// A separable kernel in one trip through memory.
//
// A block takes a tile through the depth. It filters each slice's rows and then its columns in
// shared memory, and each thread adds the result to the sums, in registers, of all the outputs that
// the slice bears on. Three slices are under way at once, so there is one barrier for each.

#include "kernels/cuda/volume/volume.cuh"

namespace sluice::cuda {
namespace {

constexpr Extent kPillarTile{64, 32};
constexpr int kPillarThreads = 512;
constexpr int kRowsOfPillar = 4;  // The outputs of a thread, one below the other.
constexpr int kRunOfRow = 8;      // Those of a thread that filters a row.

struct VolumeFactors {
  float row[VolumeCorrelation::kLongestFactor];
  float column[VolumeCorrelation::kLongestFactor];
  float pillar[VolumeCorrelation::kLongestFactor];  // From the last to the first.
  int3 sides;
  int3 anchor;
};

// A pitch is an odd number of vectors, so that neighbouring rows begin in different banks.
template <int kSide>
struct alignas(16) SliceStages {
  static constexpr int kWidth = kPillarTile.width + kSide - 1;
  static constexpr int kRows = kPillarTile.height + kSide - 1;
  static constexpr int kRowsAtOnce = kPillarThreads / kWidth;
  static constexpr int kLoads = DivideUp(kRows, kRowsAtOnce);

  float loaded[2][kLoads * kRowsAtOnce][(DivideUp(kWidth, 4) | 1) * 4];
  float filtered[2][kRows][kPillarTile.width + 4];
  int row_starts[kLoads * kRowsAtOnce];  // In a slice, or negative outside it.
};

// Unless kFull, a factor may be shorter than kSide. Zeros in its place would spread a NaN.
template <int kSide, bool kFull, int kCount>
__device__ __forceinline__ void SumRun(const float* taps, int length, const float* values,
                                       float (&sums)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) sums[i] = taps[0] * values[i];
#pragma unroll
  for (int j = 1; j < kSide; ++j) {
    if (!kFull && j >= length) break;
#pragma unroll
    for (int i = 0; i < kCount; ++i) sums[i] = fmaf(taps[j], values[i + j], sums[i]);
  }
}

template <int kSide, bool kFull>
__device__ __forceinline__ void FilterRowsOfSlice(const VolumeFactors& factors,
                                                  SliceStages<kSide>& stages, int stage) {
  constexpr int kRows = SliceStages<kSide>::kRows;
  constexpr int kVectors = DivideUp(kRunOfRow + kSide - 1, 4);
  const int row = static_cast<int>(threadIdx.x) % kRows;
  const int x = static_cast<int>(threadIdx.x) / kRows * kRunOfRow;
  if (x >= kPillarTile.width) return;
  alignas(16) float values[4 * kVectors];
#pragma unroll
  for (int i = 0; i < kVectors; ++i)
    reinterpret_cast<float4*>(values)[i] =
        reinterpret_cast<const float4*>(&stages.loaded[stage][row][x])[i];
  float sums[kRunOfRow];
  SumRun<kSide, kFull>(factors.row, factors.sides.x, values, sums);
  auto* out = reinterpret_cast<float4*>(&stages.filtered[stage][row][x]);
  out[0] = {sums[0], sums[1], sums[2], sums[3]};
  out[1] = {sums[4], sums[5], sums[6], sums[7]};
}

// Filters a thread's part of a column, and adds it to the outputs that the slice bears on. `sums`
// gets those that it completes.
template <int kSide, bool kFull>
__device__ __forceinline__ void AddColumnsOfSlice(const VolumeFactors& factors,
                                                  const SliceStages<kSide>& stages, int stage,
                                                  int2 at, float (&pending)[kSide][kRowsOfPillar],
                                                  float (&sums)[kRowsOfPillar]) {
  float values[kRowsOfPillar + kSide - 1];
#pragma unroll
  for (int i = 0; i < kRowsOfPillar + kSide - 1; ++i)
    values[i] = stages.filtered[stage][at.y + i][at.x];
  float flat[kRowsOfPillar];
  SumRun<kSide, kFull>(factors.column, factors.sides.y, values, flat);
#pragma unroll
  for (int r = 0; r < kRowsOfPillar; ++r) sums[r] = fmaf(factors.pillar[0], flat[r], pending[0][r]);
#pragma unroll
  for (int j = 1; j < kSide; ++j) {
    if (!kFull && j >= factors.sides.z) break;
#pragma unroll
    for (int r = 0; r < kRowsOfPillar; ++r)
      pending[j - 1][r] = fmaf(factors.pillar[j], flat[r], pending[j][r]);
  }
}

// A negative `z` or `column_start` lies outside the volume.
template <class Stages>
__device__ __forceinline__ void LoadColumn(const DeviceVolume& volume, const Stages& stages, int z,
                                           int column_start, int first_row,
                                           float (&loaded)[Stages::kLoads]) {
  WithType(volume.input_type, [&](auto sample) {
    const auto* column =
        reinterpret_cast<const decltype(sample)*>(volume.input) + volume.Index(z, column_start);
#pragma unroll
    for (int i = 0; i < Stages::kLoads; ++i) {
      const int start = stages.row_starts[first_row + i * Stages::kRowsAtOnce];
      loaded[i] = (z | column_start | start) < 0 ? volume.outside
                                                 : static_cast<float>(__ldg(column + start));
    }
  });
}

template <int kSide, bool kFull>
__global__ void __launch_bounds__(kPillarThreads, kSide > 3 ? 1 : 2)
    SeparableVolumeKernel(const __grid_constant__ DeviceVolume volume,
                          const __grid_constant__ VolumeGrid grid,
                          const __grid_constant__ VolumeFactors factors) {
  using Stages = SliceStages<kSide>;
  extern __shared__ float4 stage_memory[];
  Stages& stages = *reinterpret_cast<Stages*>(stage_memory);
  const int thread = static_cast<int>(threadIdx.x);
  const int4 corner = grid.Corner();
  const int row_samples = volume.width * volume.channels;
  if (thread < Stages::kLoads * Stages::kRowsAtOnce) {
    const int y = corner.y - factors.anchor.y + min(thread, Stages::kRows - 1);
    stages.row_starts[thread] = Resolve(y, volume.height, volume.border) * row_samples;
  }
  // A thread loads some rows of one column.
  const int load_x = thread % Stages::kWidth;
  const int load_y = thread / Stages::kWidth;
  const int source_x = Resolve(corner.x - factors.anchor.x + load_x, volume.width, volume.border);
  const int column_start = source_x == kOutside ? -1 : source_x * volume.channels + corner.w;
  const int x = thread % kPillarTile.width;
  const int y = thread / kPillarTile.width * kRowsOfPillar;
  const int rows = corner.x + x < volume.width ? volume.height - corner.y - y : 0;
  const int out_start = (corner.y + y) * row_samples + (corner.x + x) * volume.channels + corner.w;
  const int depth = kFull ? kSide : factors.sides.z;
  const int slices = min(grid.tile.z, volume.depth - corner.z) + depth - 1;
  float pending[kSide][kRowsOfPillar] = {};  // The sums of the next outputs. The last stay zero.
  __syncthreads();

#pragma unroll 1
  for (int index = -2; index < slices; ++index) {
    const int stage = index & 1;
    const bool loads = load_y < Stages::kRowsAtOnce && index + 2 < slices;
    float ahead[Stages::kLoads];
    if (loads) {
      const int z = Resolve(corner.z - factors.anchor.z + index + 2, volume.depth, volume.border);
      LoadColumn(volume, stages, z, column_start, load_y, ahead);
    }
    if (index >= -1) FilterRowsOfSlice<kSide, kFull>(factors, stages, stage ^ 1);
    if (index >= 0) {
      float sums[kRowsOfPillar];
      AddColumnsOfSlice<kSide, kFull>(factors, stages, stage, {x, y}, pending, sums);
      if (const int z = index - (depth - 1); z >= 0)
        StoreSums(volume, volume.Index(corner.z + z, out_start), row_samples, rows, sums);
    }
    if (loads) {
#pragma unroll
      for (int i = 0; i < Stages::kLoads; ++i)
        stages.loaded[stage][load_y + i * Stages::kRowsAtOnce][load_x] = ahead[i];
    }
    __syncthreads();
  }
}

template <int kSide>
Launch PrepareSeparableVolume(const VolumeCorrelation& correlation, const PassBatch& batch,
                              Workspace& workspace) {
  const Kernel& kernel = *correlation.kernel;
  VolumeFactors factors{.sides = {kernel.width(), kernel.height(), kernel.depth()},
                        .anchor = {kernel.anchor_x(), kernel.anchor_y(), kernel.anchor_z()}};
  std::ranges::copy(kernel.row(), factors.row);
  std::ranges::copy(kernel.column(), factors.column);
  std::ranges::reverse_copy(kernel.pillar(), factors.pillar);
  const bool full = kernel.tap_count() == kSide * kSide * kSide;
  const auto function =
      full ? SeparableVolumeKernel<kSide, true> : SeparableVolumeKernel<kSide, false>;
  AllowAllSharedMemory(function);
  cudaStream_t stream = workspace.stream();
  return ForEachVolume(batch, [&](const DeviceVolume& plain) {
    const DeviceVolume volume = Correlating(correlation, plain);
    const int slices = SlicesOfBlock(volume, kPillarTile, kernel.depth() - 1,
                                     2 * workspace.device().multiprocessors);
    const VolumeGrid grid(volume, {kPillarTile.width, kPillarTile.height, slices});
    return grid.InPieces(kLightOutput, workspace, [=](const VolumeGrid& part, int blocks) {
      function<<<blocks, kPillarThreads, sizeof(SliceStages<kSide>), stream>>>(volume, part,
                                                                               factors);
    });
  });
}

}  // namespace

Choice ChooseSeparableVolume(const VolumeCorrelation& correlation) {
  const Kernel& kernel = *correlation.kernel;
  const int side = std::max({kernel.width(), kernel.height(), kernel.depth()});
  auto* prepare = side <= 3 ? PrepareSeparableVolume<3> : PrepareSeparableVolume<9>;
  if (side > 9) prepare = PrepareSeparableVolume<VolumeCorrelation::kLongestFactor>;
  return {"separable", std::bind_front(prepare, std::cref(correlation))};
}

}  // namespace sluice::cuda
