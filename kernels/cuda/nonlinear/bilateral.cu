// The bilateral filter for windows of the usual sizes. A thread has four outputs, one below the
// other, and slides them down each column of the window, so a sample that it loads serves all four.

#include "common/plan/plan.h"
#include "kernels/cuda/device/tile_load.cuh"
#include "kernels/cuda/nonlinear/windows.cuh"

namespace sluice::cuda {
namespace {

constexpr int kWarps = 8;
constexpr int kRows = 4;
constexpr Extent kTile{2 * kWarp, kRows * kWarps};
constexpr int kFurthestReach = 16;
constexpr int kPitch = kTile.width + 2 * kFurthestReach;

// The channels' planes alternate by rows, so that each is a constant away from the first.
template <int kChannels>
struct Column {
  static constexpr int kRowFloats = kChannels * kPitch;

  float centres[kRows][kChannels];
  float samples[kRows][kChannels];  // A ring.
  // Of the differences from the centre, which are small where their weight is not; then the
  // weights.
  float sums[kRows][kChannels + 1];

  static __device__ __forceinline__ void Load(const float* place, float (&to)[kChannels]) {
    for (int c = 0; c < kChannels; ++c) to[c] = place[c * kPitch];
  }

  // The first output meets the ring's sample `turn`, the second the next, and so on.
  __device__ __forceinline__ void Weigh(int turn, float space, float color) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      float differences[kChannels];
      float distance = -0.0F;  // Adding to this is free.
      for (int c = 0; c < kChannels; ++c) {
        differences[c] = samples[(turn + r) % kRows][c] - centres[r][c];
        distance += fabsf(differences[c]);
      }
      distance *= color;
      const float weight = PowerOfTwo(-fmaf(distance, distance, space));
      for (int c = 0; c < kChannels; ++c) sums[r][c] = fmaf(weight, differences[c], sums[r][c]);
      sums[r][kChannels] += weight;
    }
  }

  // `place` is in this column, beside the first output.
  __device__ __forceinline__ void Add(const float* place, int reach, float across,
                                      const Falloff& falloff) {
    place -= reach * kRowFloats;
    for (int r = 0; r < kRows - 1; ++r) Load(place + r * kRowFloats, samples[r]);
    auto row = static_cast<float>(-reach);
#pragma unroll 1
    for (int rest = 2 * reach + 1;; rest -= kRows, place += kRows * kRowFloats) {
#pragma unroll
      for (int turn = 0; turn < kRows; ++turn, ++row) {
        if (turn % 2 == 1 && turn == rest) return;
        Load(place + (turn + kRows - 1) * kRowFloats, samples[(turn + kRows - 1) % kRows]);
        const float down = row * falloff.space;
        Weigh(turn, fmaf(down, down, across * across), falloff.color);
      }
    }
  }
};

template <int kChannels>
__device__ __forceinline__ void AddColumns(const float* centre, int reach, const int* reaches,
                                           const Falloff& falloff, Column<kChannels>& column,
                                           float (&totals)[kRows][kChannels + 1]) {
#pragma unroll 1
  for (int dx = -reach; dx <= reach;) {
    // Four columns at a time keep a float sum short enough.
    for (auto& sums : column.sums) {
      for (float& sum : sums) sum = 0;
    }
#pragma unroll 1
    for (const int end = min(dx + 4, reach + 1); dx < end; ++dx) {
      column.Add(centre + dx, __ldg(reaches + abs(dx)), static_cast<float>(dx) * falloff.space,
                 falloff);
    }
    for (int r = 0; r < kRows; ++r) {
      for (int c = 0; c <= kChannels; ++c) totals[r][c] += column.sums[r][c];
    }
  }
}

template <int kChannels>
__device__ __forceinline__ void Smooth(const DeviceBatch& batch, const Tile& tile, int reach,
                                       const int* reaches, const Falloff& falloff, float* planes) {
  constexpr int kRowFloats = Column<kChannels>::kRowFloats;
  const int left = RoundUp(reach, 4);
  Tile channel = tile;
#pragma unroll 1
  for (int c = 0; c < kChannels; ++c, ++channel.channel) {
    LoadWindow<kPitch, kWarps, kRowFloats>(
        batch, channel, WindowOf(tile, left, reach, {2 * left, 2 * reach}), planes + c * kPitch);
  }
  const int top = static_cast<int>(threadIdx.y) * kRows;
  if (tile.y + top >= tile.bottom) return;
#pragma unroll 1
  for (int x = static_cast<int>(threadIdx.x); tile.x + x < tile.right; x += kWarp) {
    const float* centre = planes + (top + reach) * kRowFloats + left + x;
    Column<kChannels> column;
    for (int r = 0; r < kRows; ++r) column.Load(centre + r * kRowFloats, column.centres[r]);
    float totals[kRows][kChannels + 1] = {};
    AddColumns(centre, reach, reaches, falloff, column, totals);
    WithType(batch.output_type, [&](auto sample) {
      using T = decltype(sample);
      T* to =
          reinterpret_cast<T*>(tile.output) + SampleIndex(batch, tile, tile.x + x, tile.y + top);
#pragma unroll
      for (int r = 0; r < kRows; ++r, to += tile.width * batch.channels) {
        if (tile.y + top + r >= tile.bottom) break;
        for (int c = 0; c < kChannels; ++c) {
          to[c] = Narrow<T>(column.centres[r][c] + __fdividef(totals[r][c], totals[r][kChannels]));
        }
      }
    });
  }
}

// The channels that the first block of a tile has. Any others have a block each.
constexpr int PlanesOf(int channels) { return Bilateral::IsJoint(0, channels, false) ? 3 : 1; }

// The window is round, so its columns reach as far as its rows.
__global__ void __launch_bounds__(kWarp* kWarps, 3)
    SlidingBilateralKernel(const __grid_constant__ DeviceBatch batch, const int reach,
                           const int* __restrict__ reaches, const Falloff falloff) {
  extern __shared__ __align__(16) float planes[];
  if (!HasTile(batch)) return;
  Tile tile = FindTile(batch, kTile);
  if (tile.channel > 0) tile.channel += PlanesOf(batch.channels) - 1;
  const bool joint = Bilateral::IsJoint(tile.channel, batch.channels, false);
  joint ? Smooth<3>(batch, tile, reach, reaches, falloff, planes)
        : Smooth<1>(batch, tile, reach, reaches, falloff, planes);
}

std::size_t SharedBytesFor(const Footprint& window, int channels) {
  return sizeof(float) * PlanesOf(channels) * kPitch * (kTile.height + window.height - 1);
}

Launch PrepareSliding(const PassBatch& batch, Workspace& workspace) {
  const auto& bilateral = std::get<Bilateral>(batch.pass->operation);
  const Footprint& window = bilateral.window;
  const Block block{dim3(kWarp, kWarps), SharedBytesFor(window, batch.settings.channels),
                    kLightOutput + 16 * window.bounds().area()};
  const int* reaches = workspace.Upload(window.Reaches());
  DeviceBatch table = UploadBatch(batch, kTile, workspace);
  table.end_channel -= PlanesOf(table.channels) - 1;
  return Bind(SlidingBilateralKernel, block, workspace, table, window.width / 2, reaches,
              FalloffOf(bilateral));
}

}  // namespace

Prepare* FindSlidingBilateral(const Bilateral& bilateral, const PassBatch& batch,
                              const Target& target) {
  const Footprint& window = bilateral.window;
  const bool applies = !bilateral.skips_nan && window.width == window.height &&
                       window.width / 2 <= kFurthestReach &&
                       SharedBytesFor(window, batch.settings.channels) <= target.shared_bytes;
  return applies ? PrepareSliding : nullptr;
}

}  // namespace sluice::cuda
