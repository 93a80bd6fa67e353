#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/border.h"
#include "kernels/cuda/batch.h"

// What every kernel shares: finding its tile, and reading, summing and writing single samples.
namespace sluice::cuda {

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xffffffff;

// Binds a kernel to its grid and arguments.
template <class... Arguments>
Launch Bind(void (*kernel)(DeviceBatch, Arguments...), dim3 block, const Workspace& workspace,
            const DeviceBatch& batch, const Arguments&... arguments) {
  return [=, stream = workspace.stream()] {
    kernel<<<batch.Grid(), block, 0, stream>>>(batch, arguments...);
    Check(cudaGetLastError(), "launching a kernel");
  };
}

// A block's part of the batch: one channel of a rectangle of one image.
struct Tile : DeviceImage {
  int x;
  int y;
  int channel;
};

// The grid may have a few blocks too many, which must leave at once.
__device__ inline int TileIndex() { return static_cast<int>(blockIdx.z * gridDim.y + blockIdx.y); }
__device__ inline bool HasTile(const DeviceBatch& batch) { return TileIndex() < batch.tiles; }

// A warp searches the table 32 ways at once: one step for 32 images, three for 32,768.
__device__ inline Tile FindTile(const DeviceBatch& batch, Extent size) {
  const int lane = static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x) % kWarp;
  int found = 0;
  for (int stride = batch.search_stride; stride > 0; stride >>= 5) {
    const int candidate = found + lane * stride;
    const bool begun =
        candidate < batch.image_count && __ldg(&batch.images[candidate].first_tile) <= TileIndex();
    found += (__popc(__ballot_sync(kWholeWarp, begun)) - 1) * stride;
  }
  const DeviceImage image = batch.images[found];
  const unsigned index = TileIndex() - image.first_tile;
  const unsigned across = image.tiles_across;
  return {image, static_cast<int>(index % across) * size.width,
          static_cast<int>(index / across) * size.height, static_cast<int>(blockIdx.x)};
}

// Calls `body` with a value of the C++ type that `type` names.
template <class Body>
__device__ __forceinline__ auto WithType(SampleType type, Body body) {
  if (type == SampleType::kU8) return body(std::uint8_t{});
  if (type == SampleType::kF32) return body(float{});
  if (type == SampleType::kU16) return body(std::uint16_t{});
  return body(std::int16_t{});
}

// Rounds half to even and saturates; NaN becomes zero.
template <class T>
__device__ __forceinline__ T Narrow(float value) {
  if constexpr (std::is_same_v<T, float>) {
    return value;
  } else {
    constexpr int kLeast = std::is_signed_v<T> ? INT16_MIN : 0;
    constexpr int kMost = kLeast + (1 << 8 * sizeof(T)) - 1;
    return static_cast<T>(min(max(__float2int_rn(value), kLeast), kMost));
  }
}

__device__ inline std::size_t SampleIndex(const DeviceBatch& batch, const Tile& tile, int x,
                                          int y) {
  return static_cast<std::size_t>(y) * (tile.width * batch.channels) +
         (x * batch.channels + tile.channel);
}

template <class T>
__device__ __forceinline__ float Read(const std::byte* samples, std::size_t index) {
  return static_cast<float>(__ldg(reinterpret_cast<const T*>(samples) + index));
}

__device__ inline float Read(const std::byte* samples, SampleType type, std::size_t index) {
  return WithType(type, [&](auto sample) { return Read<decltype(sample)>(samples, index); });
}

__device__ inline void Write(std::byte* samples, SampleType type, std::size_t index, float value) {
  WithType(type, [&](auto sample) {
    reinterpret_cast<decltype(sample)*>(samples)[index] = Narrow<decltype(sample)>(value);
  });
}

// Out of line: it is rare, and would be repeated in every unrolled load.
__device__ __noinline__ inline int ResolveOutside(int index, int size, Border border) {
  return BorderIndex(index, size, border);
}

__device__ __forceinline__ int Resolve(int index, int size, Border border) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(size)
             ? index
             : ResolveOutside(index, size, border);
}

__device__ inline float OutsideValue(const DeviceBatch& batch, const Tile& tile) {
  return tile.channel == batch.channels - 1 ? batch.outside_last_channel : batch.outside;
}

// The input at (x, y), which may be outside the image.
template <class T>
__device__ __forceinline__ float Sample(const DeviceBatch& batch, const Tile& tile, int x, int y) {
  x = Resolve(x, tile.width, batch.border);
  y = Resolve(y, tile.height, batch.border);
  if (x == kOutside || y == kOutside) return OutsideValue(batch, tile);
  const std::size_t index = SampleIndex(batch, tile, x, y);
  const int to_alpha = batch.premultiply ? batch.channels - 1 - tile.channel : 0;
  const float value = Read<T>(tile.input, index);
  return to_alpha == 0 ? value : value * Read<T>(tile.input, index + to_alpha);
}

__device__ inline float Sample(const DeviceBatch& batch, const Tile& tile, int x, int y) {
  return WithType(batch.input_type,
                  [&](auto sample) { return Sample<decltype(sample)>(batch, tile, x, y); });
}

// Writes the output at (x, y) from its sum, unless that is outside the image.
__device__ inline void StoreSum(const DeviceBatch& batch, const Tile& tile, int x, int y,
                                float sum) {
  if (x >= tile.width || y >= tile.height) return;
  const Finish& finish = batch.finish;
  const std::size_t index = SampleIndex(batch, tile, x, y);
  float value = fmaf(sum, finish.gain, finish.offset);
  const bool kept = tile.channel == finish.kept_channel;
  if (kept || finish.input_gain != 0) {
    const float input = Read(tile.origin, batch.origin_type, index);
    value = kept ? input * finish.kept_gain : fmaf(input, finish.input_gain, value);
  }
  Write(tile.output, batch.output_type, index, value);
}

// A float sum of many more taps than this can drift past the promised error.
constexpr int kTapsBetweenCarries = 256;

// Moves `partial` into `total`, and leaves in it what that addition rounded away.
__device__ __forceinline__ void Carry(float& partial, float& total) {
  const float before = total;
  total += partial;
  partial = isfinite(total) ? partial - (total - before) : 0;
}

}  // namespace sluice::cuda
