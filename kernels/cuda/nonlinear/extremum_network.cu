// Erosion and dilation by a small square: along each row once, and then down those results.

#include "kernels/cuda/nonlinear/forms.h"
#include "kernels/cuda/nonlinear/network.cuh"

namespace sluice::cuda {
namespace {

template <bool kMaximum>
struct Extrema {
  template <class Word, int kSize, int kRows>
  static __device__ __forceinline__ Words<kRows> Of(const unsigned* rows, int byte,
                                                    const WordLayout& layout) {
    const auto keep = [](unsigned a, unsigned b) {
      return kMaximum ? Word::Max(a, b) : Word::Min(a, b);
    };
    Words<kRows> extrema;
#pragma unroll
    for (int y = 0; y < kRows + kSize - 1; ++y, rows += layout.pitch) {
      unsigned across = Word::At(rows, byte);
#pragma unroll
      for (int x = 1; x < kSize; ++x)
        across = keep(across, Word::At(rows, byte + x * layout.pixel_bytes));
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (r <= y && y < r + kSize) extrema[r] = r == y ? across : keep(extrema[r], across);
      }
    }
    return extrema;
  }
};

template <int kSize>
Prepare* NetworkOfSize(bool maximum) {
  return maximum ? PrepareNetwork<Extrema<true>, kSize, 8>
                 : PrepareNetwork<Extrema<false>, kSize, 8>;
}

}  // namespace

Prepare* FindExtremumNetwork(const Extremum& extremum, const PassBatch& batch) {
  if (!SuitsNetwork(extremum.window, batch)) return nullptr;
  if (extremum.window.width == 3) return NetworkOfSize<3>(extremum.maximum);
  return extremum.window.width == 5 ? NetworkOfSize<5>(extremum.maximum) : nullptr;
}

}  // namespace sluice::cuda
