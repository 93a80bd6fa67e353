#pragma once

#include <cuda/std/array>

#include "kernels/cuda/device/word_tile.cuh"

// The kernel for small square windows whose result is a fixed network of comparisons. A thread has
// a column of words. `Network::Of(rows, byte, layout)` gives their results, where `byte` is where
// the first window begins in `rows`.
namespace sluice::cuda {

template <std::size_t kCount>
using Words = ::cuda::std::array<unsigned, kCount>;

inline bool SuitsNetwork(const Footprint& window, const PassBatch& batch) {
  constexpr std::size_t kMostPixelBytes = 64;  // So that the halo fits shared memory.
  return !window.round && window.width == window.height && batch.AllowsRawRows() &&
         SampleBytes(batch.settings.input_type) * batch.settings.channels <= kMostPixelBytes;
}

template <class Network, class Word, int kSize, int kRows>
__global__ void __launch_bounds__(kWarp* kWordWarps)
    NetworkKernel(const __grid_constant__ DeviceBatch batch,
                  const __grid_constant__ WordLayout layout) {
  extern __shared__ __align__(16) unsigned words[];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {4 * kTileWords, kRows * kWordWarps});
  LoadWords(tile, layout, words);
  const int row = static_cast<int>(threadIdx.y) * kRows;
  // Bytes are compared as the upper halves of shorts: the odd ones, then one byte back the even.
  const int turns = std::is_same_v<Word, TwoShorts> && layout.sample_bytes == 1 ? 2 : 1;
#pragma unroll 1
  for (int column = static_cast<int>(threadIdx.x); 4 * column < tile.right - tile.x;
       column += kWarp) {
    const int byte = layout.left + 4 * column - kSize / 2 * layout.pixel_bytes;
    unsigned results[kRows] = {};
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
      const auto picked =
          Network::template Of<Word, kSize, kRows>(words + row * layout.pitch, byte - turn, layout);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        results[r] = __byte_perm(results[r], picked[r], turn == 0 ? 0x7654 : 0x3715);
      }
    }
    StoreWords(tile, layout, column, row, results);
  }
}

template <class Network, int kSize, int kRows>
Launch PrepareNetwork(const PassBatch& batch, Workspace& workspace) {
  const WordLayout layout(batch.settings, {kSize, kSize}, kRows * kWordWarps);
  return Bind(layout.sample_bytes == 4 ? NetworkKernel<Network, FloatWord, kSize, kRows>
                                       : NetworkKernel<Network, TwoShorts, kSize, kRows>,
              {dim3(kWarp, kWordWarps), sizeof(unsigned) * (layout.words() + 1),
               kLightOutput + kSize * kSize * kSize},
              workspace, UploadAsWords(batch, kRows * kWordWarps, workspace), layout);
}

}  // namespace sluice::cuda
