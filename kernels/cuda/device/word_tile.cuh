#pragma once

#include "common/plan/window.h"
#include "kernels/cuda/device/raw_rows.cuh"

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
        reach(window.width / 2 * pixel_bytes),
        left(RoundUp(reach + 1, kVectorBytes)),
        top(window.height / 2),
        raw(settings, 4 * kTileWords + 2 * left),
        pitch(raw.pitch() / 4),
        rows(tile_rows + window.height - 1),
        flip(settings.input_type == SampleType::kI16 ? 0x80008000 : 0) {}

  [[nodiscard]] constexpr std::size_t words() const {
    return static_cast<std::size_t>(pitch) * rows;
  }

  int sample_bytes;
  int pixel_bytes;
  int reach;  // In bytes.
  int left;   // The room for that on either side.
  int top;
  RawLayout raw;
  int pitch;  // In words.
  int rows;
  unsigned flip;  // Toggled in shared memory, so that all integers compare as unsigned.
};

inline DeviceBatch UploadAsWords(PassBatch batch, int tile_rows, Workspace& workspace) {
  for (PassImage& image : batch.images) {
    image.width *=
        batch.settings.channels * static_cast<int>(SampleBytes(batch.settings.input_type));
  }
  batch.settings.channels = 1;
  return UploadBatch(batch, {4 * kTileWords, tile_rows}, workspace);
}

// The word that begins `byte` bytes into `words`.
__device__ __forceinline__ unsigned WordAt(const unsigned* words, int byte) {
  return __funnelshift_r(words[byte >> 2], words[(byte >> 2) + 1], 8 * byte);
}

// Both give NaN for a NaN, which fminf and fmaxf do not.
struct FloatWord {
  static __device__ __forceinline__ unsigned At(const unsigned* words, int byte) {
    return words[byte >> 2];
  }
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
  static __device__ __forceinline__ unsigned At(const unsigned* words, int byte) {
    return WordAt(words, byte);
  }
  static __device__ __forceinline__ unsigned Min(unsigned a, unsigned b) { return __vminu2(a, b); }
  static __device__ __forceinline__ unsigned Max(unsigned a, unsigned b) { return __vmaxu2(a, b); }
};

// Fills `plane` with the tile and its halo. Ends with a barrier.
__device__ __forceinline__ void LoadWords(const Tile& tile, const WordLayout& layout,
                                          unsigned* plane) {
  const int rows = tile.bottom - tile.y + 2 * layout.top;
  const int top = tile.y - layout.top;
  const RawColumns columns{tile.input, tile.width, tile.height, tile.x - layout.left,
                           tile.right + layout.reach};
  LoadRawRows(layout.raw, columns, top, rows, reinterpret_cast<std::byte*>(plane));
  if (layout.flip == 0 && tile.width % kVectorBytes == 0) return;

  // Each warp takes the skew out of rows of its own, in place.
  const int words = DivideUp(columns.end - columns.first, 4);
  for (int row = static_cast<int>(threadIdx.y); row < rows; row += kWordWarps) {
    unsigned* own = plane + row * layout.pitch + threadIdx.x;
    const int skew = columns.Skew(top + row);
    for (int rest = words; rest > 0; rest -= kWarp, own += kWarp) {
      const bool inside = static_cast<int>(threadIdx.x) < rest;
      const unsigned word = inside ? WordAt(own, skew) : 0;
      __syncwarp();
      if (inside) *own = word ^ layout.flip;
    }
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
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (i < bytes) to[i] = static_cast<std::byte>(word >> 8 * i);
      }
    }
  }
}

}  // namespace sluice::cuda
