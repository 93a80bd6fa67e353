#pragma once

#include <algorithm>

#include "kernels/cuda/device/tile_load.cuh"

// The inner loops of register tiling.
namespace sluice::cuda {

// Whether a square of this width has too many taps for one float sum. Those take twice the
// registers.
constexpr bool SumsInParts(int width) { return width * width > kTapsInPlainSum; }

constexpr int MostTapRows(int width) {
  return SumsInParts(width) ? 24 : std::min(32, kTapsInPlainSum / width);
}

inline bool FitsRowTaps(const Kernel& kernel) {
  return kernel.anchor_x() == kernel.width() / 2 && kernel.height() <= MostTapRows(kernel.width());
}

// Taps as a kernel argument. That puts them in a constant bank of this launch alone, so streams
// need not take turns with it.
template <int kWidth>
struct RowTaps {
  alignas(8) float values[MostTapRows(kWidth)][RoundUp(kWidth, 2)] = {};  // Fetched in pairs.

  RowTaps() = default;
  explicit RowTaps(const Kernel& kernel) {
    const std::vector<float> dense = kernel.Dense();
    for (int i = 0; i < kernel.height(); ++i) std::copy_n(&dense[i * kWidth], kWidth, values[i]);
  }
};

// Adds a centred kWidth x kHeight correlation to a thread's block of
// 4 x kRows sums. `corner` is the top left of its window in shared memory, halo included.
//
// Each row of the window is read once, in 16-byte loads, and each value is then used for every sum
// that it lies under. Where `tap(i, j)` is in a kernel argument, it is an operand of the
// multiply-add itself, and the code is almost nothing but FFMA.
template <int kWidth, int kHeight, int kRows, class Tap>
__device__ __forceinline__ void AddWindow(const float* corner, int pitch, Tap tap,
                                          float (&sums)[kRows][4]) {
  using Margin = Halo<kWidth>;
#pragma unroll
  for (int row = 0; row < kRows + kHeight - 1; ++row) {
    float in[4 + Margin::kWidth];
    ReadVectors(corner + row * pitch, in);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      if (row < r || row - r >= kHeight) continue;
#pragma unroll
      for (int j = 0; j < kWidth; ++j) {
#pragma unroll
        for (int x = 0; x < 4; ++x) {
          sums[r][x] = fmaf(tap(row - r, j), in[Margin::kSkipped + x + j], sums[r][x]);
        }
      }
    }
  }
}

// The same for a run of outputs in one row, and one row of taps that are kStride inputs apart. It
// goes input by input, so that each is in a register only briefly.
template <int kWidth, int kStride = 1, int kOutputs>
__device__ __forceinline__ void AddRow(const float* in, const float* taps,
                                       float (&sums)[kOutputs]) {
#pragma unroll
  for (int at = 0; at < kOutputs + (kWidth - 1) * kStride; ++at) {
#pragma unroll
    for (int j = 0; j < kWidth; ++j) {
      const int x = at - j * kStride;
      if (x >= 0 && x < kOutputs) sums[x] = fmaf(taps[j], in[at], sums[x]);
    }
  }
}

// And for `height` rows of taps, from `corner`, the top left of the run's window in shared memory.
template <int kPitch, int kWidth, int kOutputs>
__device__ __forceinline__ void AddRows(const float* corner, const RowTaps<kWidth>& taps,
                                        int height, float (&sums)[kOutputs]) {
  unsigned row = SharedAddress(corner);
  int i = 0;
  const auto add_until = [&](int end, float (&to)[kOutputs]) {
#pragma unroll 1
    do {
      float in[kOutputs + Halo<kWidth>::kWidth];
      ReadVectors(row, in);
      AddRow<kWidth>(in + Halo<kWidth>::kSkipped, taps.values[i], to);
      row += kPitch * sizeof(float);
      KeepInRegister(row);
    } while (++i < end);
  };
  if constexpr (SumsInParts(kWidth)) {
#pragma unroll 1
    while (i < height) {  // NOLINT(bugprone-infinite-loop): add_until moves i on
      float part[kOutputs] = {};
      add_until(min(height, i + kTapsInPlainSum / kWidth), part);
#pragma unroll
      for (int x = 0; x < kOutputs; ++x) sums[x] += part[x];
    }
  } else {
    add_until(height, sums);
  }
}

}  // namespace sluice::cuda
