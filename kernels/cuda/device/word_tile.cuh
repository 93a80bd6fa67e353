#pragma once

#include <bit>

#include "common/plan/window.h"
#include "kernels/cuda/device/planes.cuh"

// For filters that only compare samples. A row is taken as words, whatever its type and channels,
// so one instruction compares two or four samples, and a neighbour is a number of bytes away. The
// batch counts its widths in bytes. Blocks are kWarp x kWordWarps threads.
namespace sluice::cuda {

constexpr int kWordWarps = 8;
constexpr int kTileWords = 2 * kWarp;

struct WordLayout {
  WordLayout(const PassSettings& settings, const Footprint& window, int tile_rows)
      : sample_bytes(static_cast<int>(SampleBytes(settings.input_type))),
        pixel_bytes(sample_bytes * settings.channels),
        left(RoundUp(window.width / 2 * pixel_bytes + 1, 4)),
        top(window.height / 2),
        pitch(kTileWords + left / 2),
        rows(tile_rows + window.height - 1),
        flip(settings.input_type == SampleType::kI16 ? 0x80008000 : 0),
        outside(sample_bytes == 4 ? std::bit_cast<unsigned>(settings.outside)
                                  : static_cast<int>(settings.outside)) {}

  [[nodiscard]] constexpr std::size_t words() const {
    return static_cast<std::size_t>(pitch) * rows;
  }

  int sample_bytes;
  int pixel_bytes;
  int left;  // The halo's bytes on either side.
  int top;
  int pitch;  // In words.
  int rows;
  unsigned flip;     // Toggled in shared memory, so that all integers compare as unsigned.
  unsigned outside;  // The bits of a constant border's sample.
};

inline DeviceBatch UploadAsWords(PassBatch batch, int tile_rows, Workspace& workspace) {
  for (PassImage& image : batch.images) {
    image.width *=
        batch.settings.channels * static_cast<int>(SampleBytes(batch.settings.input_type));
  }
  batch.settings.channels = 1;
  return UploadBatch(batch, {4 * kTileWords, tile_rows}, workspace);
}

// Both give NaN for a NaN, which fminf and fmaxf do not.
struct FloatWord {
  static __device__ __forceinline__ unsigned Min(unsigned a, unsigned b) {
#if __CUDA_ARCH__ >= 800
    asm("min.NaN.f32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
#else
    return __uint_as_float(a) < __uint_as_float(b) || isnan(__uint_as_float(a)) ? a : b;
#endif
  }
  static __device__ __forceinline__ unsigned Max(unsigned a, unsigned b) {
#if __CUDA_ARCH__ >= 800
    asm("max.NaN.f32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
#else
    return __uint_as_float(a) > __uint_as_float(b) || isnan(__uint_as_float(a)) ? a : b;
#endif
  }
};

struct TwoShorts {
  static __device__ __forceinline__ unsigned Min(unsigned a, unsigned b) { return __vminu2(a, b); }
  static __device__ __forceinline__ unsigned Max(unsigned a, unsigned b) { return __vmaxu2(a, b); }
};

// The word that begins `byte` bytes into `words`.
__device__ __forceinline__ unsigned WordAt(const unsigned* words, int byte) {
  return __funnelshift_r(words[byte >> 2], words[(byte >> 2) + 1], 8 * byte);
}

// A word with some bytes outside the row. `row` is null where all of that is outside.
__device__ __noinline__ inline unsigned WordAtEdge(const std::byte* row, int x, int row_bytes,
                                                   Border border, const WordLayout& layout) {
  unsigned word = 0;
#pragma unroll 1
  for (int i = 0; i < 4; ++i, ++x) {
    const int pixel = (x < 0 ? x - layout.pixel_bytes + 1 : x) / layout.pixel_bytes;
    const int part = x - pixel * layout.pixel_bytes;
    const int inside = BorderIndex(pixel, row_bytes / layout.pixel_bytes, border);
    const unsigned byte = row == nullptr || inside == kOutside
                              ? layout.outside >> 8 * (part & (layout.sample_bytes - 1)) & 0xff
                              : static_cast<unsigned>(row[inside * layout.pixel_bytes + part]);
    word |= byte << 8 * i;
  }
  return word;
}

// Fills `plane` with the tile and its halo. Ends with a barrier.
__device__ __forceinline__ void LoadWords(const DeviceBatch& batch, const Tile& tile,
                                          const WordLayout& layout, unsigned* plane) {
  const int across = DivideUp(tile.right - tile.x, 4) + layout.left / 2;
  const int count = across * (tile.bottom - tile.y + 2 * layout.top);
  const float to_rows = 1.0F / static_cast<float>(across);
#pragma unroll 4
  for (int i = static_cast<int>(ThreadIndex()); i < count; i += kWarp * kWordWarps) {
    const int row = static_cast<int>((static_cast<float>(i) + 0.5F) * to_rows);
    const int column = i - row * across;
    const int x = tile.x - layout.left + 4 * column;
    const int y = Resolve(tile.y - layout.top + row, tile.height, batch.border);
    const std::byte* from = tile.input + static_cast<std::int64_t>(y) * tile.width;
    unsigned word = 0;
    if (y != kOutside && x >= 0 && x + 4 <= tile.width) {
      const auto skew = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from) & 3);
      const auto* aligned = reinterpret_cast<const unsigned*>(from - skew + x);
      word = __funnelshift_r(__ldg(aligned), skew != 0 ? __ldg(aligned + 1) : 0, 8 * skew);
    } else {
      word = WordAtEdge(y == kOutside ? nullptr : from, x, tile.width, batch.border, layout);
    }
    plane[row * layout.pitch + column] = word ^ layout.flip;
  }
  __syncthreads();
}

// Writes a column of words from the tile's word `column` and row `row`, as far as the image goes.
template <int kRows>
__device__ __forceinline__ void StoreWords(const Tile& tile, const WordLayout& layout, int column,
                                           int row, const unsigned (&words)[kRows]) {
  const int x = tile.x + 4 * column;
  const int bytes = min(4, tile.width - x);
  std::byte* to = tile.output + static_cast<std::int64_t>(tile.y + row) * tile.width + x;
#pragma unroll
  for (int r = 0; r < kRows; ++r, to += tile.width) {
    if (tile.y + row + r >= tile.height) return;
    const unsigned word = words[r] ^ layout.flip;
    if (bytes == 4 && (reinterpret_cast<std::uintptr_t>(to) & 3) == 0) {
      *reinterpret_cast<unsigned*>(to) = word;
    } else {
#pragma unroll 1
      for (int i = 0; i < bytes; ++i) to[i] = static_cast<std::byte>(word >> 8 * i);
    }
  }
}

}  // namespace sluice::cuda
