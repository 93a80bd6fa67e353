// A dense kernel, multiplied out. A thread has a column of outputs, and slides down each column of
// taps with the samples under them in registers.

#include "kernels/cuda/volume/padded.cuh"

namespace sluice::cuda {
namespace {

constexpr int kDenseRows = 8;
constexpr int kDenseWarps = 4;
constexpr int3 kDenseTile{kWarp, kDenseRows * kDenseWarps, 1};

struct AsFloat {
  __device__ float operator()(float value) const { return value; }
};

// Those of a thread's outputs.
struct ColumnSums {
  float partial[kDenseRows] = {};
  float sums[kDenseRows] = {};
  int in_partial = 0;

  // Adds one column of `count` taps. `next` is the sample under the first.
  __device__ __forceinline__ void Add(const float* next, int pitch, const float* tap, int count) {
    float under[kDenseRows];  // A ring, whose places the unrolled loop knows.
#pragma unroll
    for (int r = 0; r < kDenseRows - 1; ++r, next += pitch) under[r] = __ldg(next);
    for (int left = count; left > 0; left -= kDenseRows) {
#pragma unroll
      for (int j = 0; j < kDenseRows; ++j, next += pitch) {
        if (j >= left) break;
        under[(j + kDenseRows - 1) % kDenseRows] = __ldg(next);
        const float weight = __ldg(tap++);
#pragma unroll
        for (int r = 0; r < kDenseRows; ++r)
          partial[r] = fmaf(weight, under[(j + r) % kDenseRows], partial[r]);
      }
      in_partial += kDenseRows;
      if (in_partial < kTapsInPlainSum) continue;
      in_partial = 0;
#pragma unroll
      for (int r = 0; r < kDenseRows; ++r) KahanAdd(partial[r], sums[r]);
    }
  }
};

// `taps` are stored column after column.
__global__ void __launch_bounds__(kWarp* kDenseWarps)
    DenseVolumeKernel(const __grid_constant__ DeviceVolume volume,
                      const __grid_constant__ VolumeGrid grid, const PaddedVolume padded,
                      const float* __restrict__ samples, const float* __restrict__ taps,
                      const int3 sides, const int* only_if) {
  if (only_if != nullptr && *only_if == 0) return;
  const int4 corner = grid.Corner();
  const int x = corner.x + static_cast<int>(threadIdx.x);
  const int y = corner.y + static_cast<int>(threadIdx.y) * kDenseRows;
  if (x >= volume.width || y >= volume.height) return;
  for (int z = corner.z; z < min(corner.z + grid.tile.z, volume.depth); ++z) {
    ColumnSums column;
    const float* tap = taps;
    for (int slice = 0; slice < sides.z; ++slice) {
      for (int across = 0; across < sides.x; ++across, tap += sides.y) {
        column.Add(samples + padded.Index(x + across, y, z + slice, corner.w), padded.width, tap,
                   sides.y);
      }
    }
    float sums[kDenseRows];
#pragma unroll
    for (int r = 0; r < kDenseRows; ++r) sums[r] = column.sums[r] + column.partial[r];
    StoreSums(volume, volume.Index(z, (y * volume.width + x) * volume.channels + corner.w),
              volume.width * volume.channels, volume.height - y, sums);
  }
}

std::vector<float> InColumns(const Kernel& kernel) {
  const std::vector<float> rows = kernel.Dense();
  std::vector<float> columns;
  for (std::size_t z = 0; z < kernel.depth(); ++z) {
    for (int x = 0; x < kernel.width(); ++x) {
      for (int y = 0; y < kernel.height(); ++y)
        columns.push_back(rows[(z * kernel.height() + y) * kernel.width() + x]);
    }
  }
  return columns;
}

bool IsSet(const int* flag, cudaStream_t stream) {
  int copy = 0;
  Copy(&copy, flag, sizeof copy, stream);
  Check(cudaStreamSynchronize(stream), "downloading a table");
  return copy != 0;
}

}  // namespace

Launch PrepareDenseVolume(const Kernel& kernel, const DeviceVolume& volume, Workspace& workspace,
                          const int* only_if) {
  const PaddedVolume padded(volume, kernel.bounds());
  auto* samples = reinterpret_cast<float*>(workspace.Temporary(padded.bytes()));
  const float* taps = workspace.Upload(InColumns(kernel));
  const int3 sides{kernel.width(), kernel.height(), kernel.depth()};
  cudaStream_t stream = workspace.stream();
  // Where the flag cannot be waited for, few blocks must find that they have nothing to do.
  const bool blind = only_if != nullptr && !workspace.pacer().waits();
  const VolumeGrid grid(volume, {kDenseTile.x, kDenseTile.y, blind ? volume.depth : 1});
  const double instructions = kLightOutput + (blind ? 0 : 3 * kernel.bounds().area());
  Launch launch =
      InOrder({PadVolume(volume, padded, AsFloat{}, samples, workspace, only_if),
               grid.InPieces(instructions, workspace, [=](const VolumeGrid& part, int blocks) {
                 DenseVolumeKernel<<<blocks, dim3(kWarp, kDenseWarps), 0, stream>>>(
                     volume, part, padded, samples, taps, sides, only_if);
               })});
  if (only_if == nullptr || blind) return launch;
  return [=] {
    if (IsSet(only_if, stream)) launch();
  };
}

Choice ChooseDenseVolume(const VolumeCorrelation& correlation, const PassBatch& batch) {
  const Kernel& kernel = *correlation.kernel;
  const auto prepare = [&correlation](const PassBatch& volumes, Workspace& workspace) {
    return ForEachVolume(volumes, [&](const DeviceVolume& volume) {
      return PrepareDenseVolume(*correlation.kernel, Correlating(correlation, volume), workspace);
    });
  };
  return {"register", prepare, MostOfVolumes(batch, [&](const DeviceVolume& volume) {
            return PaddedVolume(volume, kernel.bounds()).bytes();
          })};
}

}  // namespace sluice::cuda
