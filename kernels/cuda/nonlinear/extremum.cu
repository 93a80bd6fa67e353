// Erosion and dilation in time that grows with the window's side, not its area. A plane holds, for
// each place, the maximum of a run of pixels from there. One pass over it can double the runs, and
// each row of the window is one run.

#include <cmath>

#include "kernels/cuda/device/word_tile.cuh"
#include "kernels/cuda/nonlinear/forms.h"

namespace sluice::cuda {
namespace {

constexpr int kRunRows = 4;
constexpr int kRunTileRows = kRunRows * kWordWarps;

struct FourBytes : TwoShorts {
  static __device__ __forceinline__ unsigned Max(unsigned a, unsigned b) {
    return __byte_perm(__vmaxu2(a, b), __vmaxu2(a << 8, b << 8), 0x3715);
  }
};

// A pass over a plane reads a little beyond it, for places that no output uses.
constexpr std::size_t PlaneWords(const WordLayout& layout) { return layout.words() + layout.pitch; }

// `reaches` are Footprint::Reaches.
template <class Word>
__global__ void __launch_bounds__(kWarp* kWordWarps)
    RunsKernel(const __grid_constant__ DeviceBatch batch, const __grid_constant__ WordLayout layout,
               const int* __restrict__ reaches) {
  extern __shared__ __align__(16) unsigned words[];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {4 * kTileWords, kRunTileRows});
  unsigned* runs = words;
  unsigned* longer = words + PlaneWords(layout);
  LoadWords(tile, layout, runs);

  const int row = static_cast<int>(threadIdx.y) * kRunRows;
  const int column = static_cast<int>(threadIdx.x);
  unsigned best[kTileWords / kWarp][kRunRows];
  int length = 1;
  for (int down = layout.top; down >= 0; --down) {
    const int reach = reaches[down];
    while (length < 2 * reach + 1) {
      const int more = min(length, 2 * reach + 1 - length);
      for (int i = static_cast<int>(ThreadIndex()); i < layout.pitch * layout.rows;
           i += kWarp * kWordWarps) {
        longer[i] = Word::Max(runs[i], Word::At(runs + i, more * layout.pixel_bytes));
      }
      __syncthreads();
      unsigned* shorter = runs;
      runs = longer;
      longer = shorter;
      length += more;
    }
    const int byte = layout.left - reach * layout.pixel_bytes;
#pragma unroll
    for (int c = 0; c < kTileWords / kWarp; ++c) {
#pragma unroll
      for (int r = 0; r < kRunRows; ++r) {
        const unsigned* centre = runs + (row + r + layout.top) * layout.pitch + column + c * kWarp;
        const unsigned both = Word::Max(Word::At(centre - down * layout.pitch, byte),
                                        Word::At(centre + down * layout.pitch, byte));
        best[c][r] = down == layout.top ? both : Word::Max(best[c][r], both);
      }
    }
  }
#pragma unroll
  for (int c = 0; c < kTileWords / kWarp; ++c) {
    StoreWords(tile, layout, column + c * kWarp, row, best[c]);
  }
}

std::size_t RunsBytes(const WordLayout& layout) {
  return 2 * sizeof(unsigned) * PlaneWords(layout);
}

}  // namespace

std::size_t RunsSharedBytes(const Extremum& extremum, const PassBatch& batch) {
  return RunsBytes({batch.settings, extremum.window, kRunTileRows});
}

Launch PrepareRuns(const Extremum& extremum, const PassBatch& batch, Workspace& workspace) {
  WordLayout layout(batch.settings, extremum.window, kRunTileRows);
  // The least is the greatest of the complements.
  if (!extremum.maximum) layout.flip ^= layout.sample_bytes == 4 ? 0x80000000 : 0xffffffff;
  auto* kernel = layout.sample_bytes == 1 ? RunsKernel<FourBytes> : RunsKernel<TwoShorts>;
  if (layout.sample_bytes == 4) kernel = RunsKernel<FloatWord>;
  const int* reaches = workspace.Upload(extremum.window.Reaches());
  // A disk lengthens its runs for most of its rows, each time in a pass over the whole plane.
  const double passes = layout.top + std::log2(extremum.window.width);
  const double words = static_cast<double>(layout.words()) / (4 * kTileWords * kRunTileRows);
  const Block block{dim3(kWarp, kWordWarps), RunsBytes(layout), kLightOutput + 20 * passes * words};
  return Bind(kernel, block, workspace, UploadAsWords(batch, kRunTileRows, workspace), layout,
              reaches);
}

}  // namespace sluice::cuda
