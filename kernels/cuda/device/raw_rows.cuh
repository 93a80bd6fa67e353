#pragma once

#include <cuda_pipeline.h>

#include <bit>

#include "kernels/cuda/device/planes.cuh"

// From an image to shared memory as the interleaved bytes that it is, at any width. A row keeps the
// place within 16 bytes that it has in the image, its skew, so whole vectors move unchanged.
namespace sluice::cuda {

constexpr int kVectorBytes = 16;

struct RawLayout {
  // For windows of up to `bytes` across. A block needs a thread for each vector of a row.
  RawLayout(const PassSettings& settings, int bytes)
      : sample_bytes(static_cast<int>(SampleBytes(settings.input_type))),
        pixel(MakeDivisor(sample_bytes * settings.channels)),
        vectors(MakeDivisor(PitchFor(bytes) / kVectorBytes)),
        border(settings.border) {
    const float value = settings.outside_last_channel;
    if (sample_bytes == 4) outside = std::bit_cast<unsigned>(value);
    if (sample_bytes == 2) outside = (static_cast<int>(value) & 0xffff) * 0x10001U;
    if (sample_bytes == 1) outside = (static_cast<int>(value) & 0xff) * 0x1010101U;
  }

  // An odd number of vectors, for the banks.
  static constexpr int PitchFor(int bytes) {
    return ((DivideUp(bytes, kVectorBytes) + 1) | 1) * kVectorBytes;
  }
  [[nodiscard]] constexpr int pitch() const { return vectors.value * kVectorBytes; }

  int sample_bytes;
  Divisor pixel;  // Its bytes.
  Divisor vectors;
  Border border;
  unsigned outside = 0;  // A word of a constant border, which the sample type must hold.
};

// Some columns of an image, counted in bytes. They may reach outside it.
struct RawColumns {
  const std::byte* image;
  int row_bytes;
  int height;
  int first;
  int end;

  // Where the first byte of row `y` lies in its vector. Rows outside the image go on in step.
  [[nodiscard]] __device__ int Skew(int y) const {
    return static_cast<int>((static_cast<unsigned>(y) * row_bytes + first) % kVectorBytes);
  }
  // A vector may begin in the row above, or end in a row below. So many rows have one below.
  [[nodiscard]] __device__ int RowsOfWholeVectors() const {
    if (row_bytes % kVectorBytes == 0) return height;
    return height - (row_bytes < kVectorBytes ? kVectorBytes : 1);
  }
  [[nodiscard]] __device__ bool HasEdges() const { return first < 0 || end > row_bytes; }
};

// It reads whole words, each of which holds at least one of the bytes.
__device__ inline uint4 ReadUnalignedVector(const std::byte* from) {
  const auto skew = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(from) & 3);
  const auto* aligned = reinterpret_cast<const unsigned*>(from - skew);
  unsigned words[5];
#pragma unroll
  for (int i = 0; i < 5; ++i) words[i] = i < 4 || skew != 0 ? __ldg(aligned + i) : 0;
  const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], 8 * skew); };
  return {word(0), word(1), word(2), word(3)};
}

namespace detail {

// The vector from byte `x` of a row that may be any, and may be outside the image.
__device__ __forceinline__ void LoadAnyVector(const RawLayout& layout, const RawColumns& columns,
                                              int x, int y, std::byte* to) {
  y = Resolve(y, columns.height, layout.border);
  const std::byte* from = columns.image + std::int64_t{y} * columns.row_bytes + x;
  if (y == kOutside) {
    *reinterpret_cast<uint4*>(to) = {layout.outside, layout.outside, layout.outside,
                                     layout.outside};
  } else if (y < columns.RowsOfWholeVectors() &&
             reinterpret_cast<std::uintptr_t>(from) % kVectorBytes == 0) {
    CopyVectorIf(true, to, from);
  } else if (x >= 0 && x + kVectorBytes <= columns.row_bytes) {
    *reinterpret_cast<uint4*>(to) = ReadUnalignedVector(from);
  } else {
    const int end = min(kVectorBytes, columns.row_bytes - x);
#pragma unroll 4
    for (int i = max(0, -x); i < end; ++i) to[i] = from[i];
  }
}

}  // namespace detail

// Draws the border left and right of the image, once the rows are there. T is of a sample's size.
// Four threads share a column. What the border repeats is mostly among the rows' own bytes.
template <class T>
__device__ __forceinline__ void DrawEdges(const RawLayout& layout, const RawColumns& columns,
                                          int top, int rows, std::byte* raw) {
  constexpr int kBytes = sizeof(T);
  const int thread = static_cast<int>(ThreadIndex());
  const int left = max(0, -columns.first);
  const int count = left + max(0, columns.end - columns.row_bytes);
  const int width = Divide(columns.row_bytes, layout.pixel);
#pragma unroll 1
  for (int i = thread / 4 * kBytes; i < count; i += static_cast<int>(blockDim.y) * 8 * kBytes) {
    const int x = i - left + (i < left ? 0 : columns.row_bytes);
    const int pixel = x < 0 ? -1 - Divide(-1 - x, layout.pixel) : Divide(x, layout.pixel);
    const int inside = BorderIndex(pixel, width, layout.border);
    const int source = x + (inside - pixel) * layout.pixel.value;
    const auto at = [&](int row, int byte) {
      return reinterpret_cast<T*>(raw + row * layout.pitch() + columns.Skew(top + row) + byte -
                                  columns.first);
    };
    if (inside == kOutside) {
#pragma unroll 4
      for (int row = thread % 4; row < rows; row += 4) *at(row, x) = static_cast<T>(layout.outside);
    } else if (source >= columns.first && source < columns.end) {
#pragma unroll 4
      for (int row = thread % 4; row < rows; row += 4) *at(row, x) = *at(row, source);
    } else {
#pragma unroll 2
      for (int row = thread % 4; row < rows; row += 4) {
        const int y = Resolve(top + row, columns.height, layout.border);
        *at(row, x) = __ldg(
            reinterpret_cast<const T*>(Advance(columns.image + source, y, columns.row_bytes)));
      }
    }
  }
}

// Starts to copy `rows` rows from `top`, for a block that is a warp wide. The first byte of row `y`
// goes Skew(y) into its row of `to`. The columns outside the image are left for DrawEdges.
__device__ __forceinline__ void LoadRawVectors(const RawLayout& layout, const RawColumns& columns,
                                               int top, int rows, std::byte* to) {
  const int rows_at_once = Divide(static_cast<int>(blockDim.y) * kWarp, layout.vectors);
  int row = Divide(static_cast<int>(ThreadIndex()), layout.vectors);
  const int place = (static_cast<int>(ThreadIndex()) - row * layout.vectors.value) * kVectorBytes;
  if (row >= rows_at_once) return;
  to += row * layout.pitch() + place;
  const int step = rows_at_once * layout.pitch();
  const auto start = [&](int y) { return columns.first + place - columns.Skew(y); };
  const auto wanted = [&](int x) {
    return x > -kVectorBytes && x < min(columns.end, columns.row_bytes);
  };
  if (top < 0 || top + rows > columns.RowsOfWholeVectors()) {
#pragma unroll 1
    for (int y = top + row; y < top + rows; y += rows_at_once, to += step) {
      if (wanted(start(y))) detail::LoadAnyVector(layout, columns, start(y), y, to);
    }
  } else if (columns.row_bytes % kVectorBytes != 0) {
#pragma unroll 2
    for (int y = top + row; y < top + rows; y += rows_at_once, to += step) {
      CopyVectorIf(wanted(start(y)), to, Advance(columns.image + start(y), y, columns.row_bytes));
    }
  } else if (wanted(start(0))) {
    const std::byte* from = Advance(columns.image + start(0), top + row, columns.row_bytes);
#pragma unroll 1
    for (rows -= row; rows > 0; rows -= 4 * rows_at_once) {
#pragma unroll
      for (int i = 0; i < 4; ++i, to += step) {
        CopyVectorIf(i * rows_at_once < rows, to, from);
        from = Advance(from, rows_at_once, columns.row_bytes);
      }
    }
  }
}

// Both. Ends with a barrier.
__device__ __forceinline__ void LoadRawRows(const RawLayout& layout, const RawColumns& columns,
                                            int top, int rows, std::byte* to) {
  LoadRawVectors(layout, columns, top, rows, to);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  if (!columns.HasEdges()) return;
  if (layout.sample_bytes == 1) DrawEdges<std::uint8_t>(layout, columns, top, rows, to);
  if (layout.sample_bytes == 2) DrawEdges<std::uint16_t>(layout, columns, top, rows, to);
  if (layout.sample_bytes == 4) DrawEdges<std::uint32_t>(layout, columns, top, rows, to);
  __syncthreads();
}

}  // namespace sluice::cuda
