#pragma once

#include "common/operations/alpha_resolve.h"
#include "kernels/cuda/tensor/march_format.cuh"

// From the sums of a march's slab, which are interleaved floats in shared memory, to the image.
// They go four at a time, at any width.
namespace sluice::cuda {

// From a sum to the value that is stored.
struct Finish {
  Epilogue epilogue;  // Its gains include the units of the sums.
  bool absolute = false;
};

// The samples of row `y` of a tile's output that come before a multiple of four. Its sums are
// placed so that the next one is the fifth in its row.
__device__ inline int HeadOf(int row_samples, int y) {
  return static_cast<int>(-static_cast<unsigned>(y) * row_samples % 4);
}

// One instruction. The sums are far from the ends of a float's range.
__device__ __forceinline__ float Reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

// A thread has every fourth row, or every eighth, so all its rows have the same head.
template <class Format, bool kWeighted>
class SlabStorer {
 public:
  // `top` is the first slab's first row.
  __device__ SlabStorer(Format format, const Tile& tile, int top, const Finish& finish,
                        const float* sums)
      : format_(format),
        tile_(tile),
        finish_(finish),
        sums_(sums),
        row_samples_(tile.width * format.channels()) {
    const int column = static_cast<int>(ThreadIndex()) * 4 - row() * across();
    const int first = tile.x * format.channels() + column + HeadOf(row_samples_, top + row());
    from_ = sums + row() * format.sums_pitch() + 4 + column;
    to_ = tile.output + (std::int64_t{top + row()} * row_samples_ + first) * format.output_bytes();
    rest_ = tile.right * format.channels() - first;
  }

  __device__ __forceinline__ void MoveDown() {
    to_ = Advance(to_, row_samples_, kSlabRows * format_.output_bytes());
  }

  // For a slab whose rows are all in the tile, and whose sums keep their signs.
  __device__ __forceinline__ void StoreWholeSlab() const {
    float values[kFours][kRows][4];
#pragma unroll
    for (int i = 0; i < kFours * kRows; ++i)
      ReadVectors(From(i % kRows, i / kRows), values[i / kRows][i % kRows]);
    if constexpr (!kWeighted) ApplyEpilogue<kFours * kRows * 4>(finish_.epilogue, &values[0][0][0]);
    format_.WithOutputType([&](auto sample) {
      using T = decltype(sample);
#pragma unroll
      for (int four = 0; four < kFours; ++four) {
        if (!HasFour(four)) return;
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          if constexpr (kWeighted) Apply<T>(values[four][r]);
          WriteFour(To<T>(r, four), values[four][r]);
        }
      }
    });
  }

  __device__ __forceinline__ void StoreRowByRow(int top) const {
#pragma unroll 1
    for (int i = 0; i < kFours * kRows; ++i) {
      if (!HasFour(i / kRows) || !HasRow(top + row() + i % kRows * kRowGap)) continue;
      format_.WithOutputType([&](auto sample) {
        using T = decltype(sample);
        float values[4];
        Read<T>(From(i % kRows, i / kRows), values);
        WriteFour(To<T>(i % kRows, i / kRows), values);
      });
    }
  }

  // One warp has what those two leave: the ragged ends, two for each row.
  [[nodiscard]] __device__ bool HasEnds() const {
    return row_samples_ % 4 != 0 && threadIdx.y == 0;
  }
  __device__ __forceinline__ void StoreEnds(int top) const {
    const int own_row = static_cast<int>(threadIdx.x / 2);
    const int count = (tile_.right - tile_.x) * format_.channels();
    const int head = HeadOf(row_samples_, top + own_row);
    const int first = threadIdx.x % 2 == 0 ? head - 4 : head + (max(0, count - head) & ~3);
    if (!HasRow(top + own_row) || first >= count) return;
    format_.WithOutputType([&](auto sample) {
      using T = decltype(sample);
      float values[4];
      Read<T>(sums_ + own_row * format_.sums_pitch() + 4 + first - head, values);
      T* to = Advance(reinterpret_cast<T*>(tile_.output) + (tile_.x * format_.channels() + first),
                      top + own_row, row_samples_ * sizeof(T));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (first + i >= 0 && first + i < count) to[i] = Narrow<T>(values[i]);
      }
    });
  }

 private:
  static constexpr int kRowGap = Format::kRibbon < 32 ? 8 : 4;
  static constexpr int kRows = kSlabRows / kRowGap;
  static constexpr int kFours = Format::kRibbon / 8 / kRows;  // In each of them.

  // The samples of a row that the block writes at once.
  [[nodiscard]] __device__ int across() const { return format_.warps() * (4 * kWarp / kRowGap); }
  [[nodiscard]] __device__ int row() const {
    return static_cast<int>(ThreadIndex() * 4 / across());
  }
  [[nodiscard]] __device__ bool HasRow(int y) const { return y >= tile_.y && y < tile_.bottom; }
  [[nodiscard]] __device__ bool HasFour(int four) const { return four * across() + 4 <= rest_; }
  [[nodiscard]] __device__ const float* From(int r, int four) const {
    return from_ + r * kRowGap * format_.sums_pitch() + four * across();
  }
  template <class T>
  [[nodiscard]] __device__ T* To(int r, int four) const {
    return Advance(reinterpret_cast<T*>(to_), row_samples_, r * kRowGap * sizeof(T)) +
           four * across();
  }

  template <class T>
  __device__ __forceinline__ void Apply(float (&values)[4]) const {
    if constexpr (kWeighted) {
      constexpr SampleType kType = std::is_signed_v<T> ? SampleType::kI16 : SampleType::kU16;
      const AlphaResolve resolve{.epilogue = finish_.epilogue};
      const bool pairs = format_.channels() == 2;
      const float alphas[2] = {pairs ? values[1] : values[3], values[3]};
      const auto colour = [&](int i) {
        return resolve.Colour(values[i] * Reciprocal(alphas[i / 2]), alphas[i / 2], kType);
      };
      values[0] = colour(0);
      values[1] = pairs ? resolve.Alpha(alphas[0]) : colour(1);
      values[2] = colour(2);
      values[3] = resolve.Alpha(alphas[1]);
    } else {
      for (float& value : values) value = finish_.epilogue.Apply(value);
    }
  }

  template <class T>
  static __device__ __forceinline__ void WriteFour(T* to, const float (&values)[4]) {
    if constexpr (sizeof(T) == 1) {
      *reinterpret_cast<unsigned*>(to) = NarrowToBytes(values);
    } else if constexpr (sizeof(T) == 2) {
      const auto pair = [&](int i) {
        return __byte_perm(Narrow<T>(values[i]), Narrow<T>(values[i + 1]), 0x5410);
      };
      *reinterpret_cast<uint2*>(to) = {pair(0), pair(2)};
    } else {
      WriteVector(to, values);
    }
  }

  template <class T>
  __device__ __forceinline__ void Read(const float* from, float (&values)[4]) const {
    ReadVectors(from, values);
    for (float& value : values) value = finish_.absolute ? fabsf(value) : value;
    Apply<T>(values);
  }

  Format format_;
  const Tile& tile_;
  const Finish& finish_;
  const float* sums_;
  int row_samples_;
  const float* from_;
  std::byte* to_;
  int rest_;  // The samples from the thread's first to the tile's end.
};

}  // namespace sluice::cuda
