// A percentile under any footprint. Its key is found bit by bit, by counting the keys below each
// guess, from the first bit in which the footprint's least and greatest differ.

#include <array>
#include <numeric>

#include "common/plan/plan.h"
#include "kernels/cuda/device/planes.cuh"
#include "kernels/cuda/nonlinear/forms.h"

namespace sluice::cuda {
namespace {

constexpr int kRankWarps = 16;
constexpr Extent kRankTile{kWarp, kRankWarps};

constexpr int kMostHeld = 64;  // Samples of a footprint that a thread keeps in registers.

struct Runs {
  const FootprintRank::Run* runs;
  int count;
  int samples;
  Footprint window;
  // Of a small footprint: where each sample lies in the plane.
  std::array<int, kMostHeld> places;
};

// The key of a rank that lies between the least and the greatest, found bit by bit.
template <class ForEachKey>
__device__ __forceinline__ unsigned KeyOfRank(int rank, unsigned least, unsigned greatest,
                                              const ForEachKey& for_each_key) {
  unsigned bit = Keys::kSign >> __clz(static_cast<int>(least ^ greatest));
  unsigned found = least & ~(bit | (bit - 1));
  for (; bit != 0; bit >>= 1) {
    int below = 0;
    for_each_key([&](unsigned key) { below += key < (found | bit) ? 1 : 0; });
    if (below <= rank) found |= bit;
  }
  return found;
}

// With a kHeld of zero, every count reads the plane again.
template <int kHeld>
__global__ void __launch_bounds__(kWarp* kRankWarps)
    FootprintRankKernel(const __grid_constant__ DeviceBatch batch,
                        const __grid_constant__ Runs footprint, const Keys keys,
                        const Ranking ranking) {
  extern __shared__ __align__(16) unsigned plane[];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kRankTile);
  const Rect window = footprint.window.bounds();
  const int pitch = kRankTile.width + window.width - 1;
  const auto lane = static_cast<int>(threadIdx.x);
  const auto warp = static_cast<int>(threadIdx.y);
  for (int row = warp; row < tile.bottom - tile.y + window.height - 1; row += kRankWarps) {
    for (int column = lane; column < tile.right - tile.x + window.width - 1; column += kWarp) {
      plane[row * pitch + column] =
          keys.Of(Sample(batch, tile, tile.x + window.x + column, tile.y + window.y + row));
    }
  }
  __syncthreads();
  if (tile.x + lane >= tile.right || tile.y + warp >= tile.bottom) return;

  unsigned held[kHeld + 1];
#pragma unroll
  for (int i = 0; i < kHeld; ++i)
    held[i] =
        i < footprint.samples ? plane[warp * pitch + lane + footprint.places[i]] : Keys::kOfNaN;
  const auto for_each_key = [&](const auto& visit) {
#pragma unroll
    for (int i = 0; i < kHeld; ++i) visit(held[i]);
#pragma unroll 1
    for (int i = 0; kHeld == 0 && i < footprint.count; ++i) {
      const FootprintRank::Run run = footprint.runs[i];
      const unsigned* first = plane + (warp + run.y) * pitch + lane + run.x;
#pragma unroll 4
      for (int x = 0; x < run.count; ++x) visit(first[x]);
    }
  };
  unsigned least = Keys::kOfNaN;
  unsigned after_greatest = 0;  // One more than that, which for a NaN is zero.
  int present = 0;
  for_each_key([&](unsigned key) {
    least = min(least, key);
    after_greatest = max(after_greatest, key + 1);
    present += key != Keys::kOfNaN ? 1 : 0;
  });
  const unsigned greatest = after_greatest - 1;
  const int rank = ranking.Upper(present);
  unsigned found = rank == 0 ? least : greatest;
  if (rank > 0 && rank < present - 1 && least != greatest)
    found = KeyOfRank(rank, least, greatest, for_each_key);
  Write(tile.output, batch.output_type, SampleIndex(batch, tile, tile.x + lane, tile.y + warp),
        ranking.Gives(present, footprint.samples) ? keys.Value(found) : kNaN);
}

}  // namespace

Launch PrepareFootprintRank(const PassBatch& batch, Workspace& workspace) {
  const auto& rank = std::get<FootprintRank>(batch.pass->operation);
  Runs footprint{workspace.Upload(rank.runs), static_cast<int>(rank.runs.size()), rank.samples(),
                 rank.window};
  auto* kernel = FootprintRankKernel<0>;
  if (footprint.samples <= kMostHeld) {
    int* place = footprint.places.data();
    for (const auto [x, y, count, z] : rank.runs) {
      std::iota(place, place + count, y * (kRankTile.width + rank.window.width - 1) + x);
      place += count;
    }
    kernel = footprint.samples <= kMostHeld / 2 ? FootprintRankKernel<kMostHeld / 2>
                                                : FootprintRankKernel<kMostHeld>;
    if (footprint.samples <= kMostHeld / 4) kernel = FootprintRankKernel<kMostHeld / 4>;
  }
  const Keys keys = KeysOf(batch.settings.input_type);
  const std::size_t bytes = sizeof(unsigned) * (kRankTile.width + rank.window.width - 1) *
                            (kRankTile.height + rank.window.height - 1);
  const double instructions = kLightOutput + rank.window.bounds().area() +
                              (keys.bits + 2) * (4.0 * footprint.samples + 20.0 * footprint.count);
  return Bind(kernel, {dim3(kWarp, kRankWarps), bytes, instructions}, workspace,
              UploadBatch(batch, kRankTile, workspace), footprint, keys, rank.ranking);
}

}  // namespace sluice::cuda
