#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "common/plan/border.h"
#include "kernels/cuda/batch.h"

// What every kernel shares: finding its tile, and reading, summing and writing single samples.
namespace sluice::cuda {

constexpr int kWarp = 32;
constexpr unsigned kWholeWarp = 0xffffffff;

// For __launch_bounds__: sm_75 holds only 32 warps in an SM.
constexpr int BlocksInSm(int wanted, [[maybe_unused]] int warps) {
#if __CUDA_ARCH__ == 750
  return std::min(wanted, 32 / warps);
#else
  return wanted;
#endif
}

struct Block {
  // NOLINTNEXTLINE(google-explicit-constructor): most blocks are their threads and nothing more
  Block(dim3 shape, std::size_t dynamic_bytes = 0, double cost = kLightOutput)
      : threads(shape), shared_bytes(dynamic_bytes), instructions(cost) {}

  dim3 threads;
  std::size_t shared_bytes;
  double instructions;  // For each output of its tile, at worst. Long work is cut by this.
};

constexpr std::size_t kUnaskedSharedBytes = 48 << 10;

// The limit belongs to the kernel, which all streams share, so it is always set to the GPU's own.
template <class Function>
void AllowAllSharedMemory(Function* kernel) {
  Check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(CurrentAttributes().shared_bytes)),
        "asking for shared memory");
}

// Binds a kernel to its grid and arguments.
template <class... Parameters, class... Arguments>
Launch Bind(void (*kernel)(DeviceBatch, Parameters...), Block block, const Workspace& workspace,
            const DeviceBatch& batch, const Arguments&... arguments) {
  // The GPU may allow more than the attributes say, where those are another card's.
  Check(block.shared_bytes <= workspace.device().shared_bytes ? cudaSuccess : cudaErrorInvalidValue,
        "asking for shared memory");
  if (block.shared_bytes > kUnaskedSharedBytes) AllowAllSharedMemory(kernel);
  cudaStream_t stream = workspace.stream();
  return InPieces(batch, block.instructions, workspace, [=](const DeviceBatch& piece) {
    kernel<<<piece.Grid(), block.threads, block.shared_bytes, stream>>>(piece, arguments...);
  });
}

// A block's part of the batch: one channel of a rectangle of one image.
struct Tile : DeviceImage {
  int image;
  int channel;
  int x;
  int y;
  int right;  // Where it ends, or the image does.
  int bottom;
};

__device__ inline int TileIndex(const DeviceBatch& batch) {
  return batch.first_tile + static_cast<int>(blockIdx.z * gridDim.y + blockIdx.y);
}
__device__ inline int ChannelIndex(const DeviceBatch& batch) {
  return batch.first_channel + static_cast<int>(blockIdx.x);
}
// The grid may have a few blocks too many, which must leave at once.
__device__ inline bool HasTile(const DeviceBatch& batch) {
  return TileIndex(batch) < batch.end_tile;
}

// A warp searches the table 32 ways at once: one step for 32 images, three for 32,768. A block of
// fewer than 32 threads goes over each step more than once.
__device__ inline int FindImage(const DeviceBatch& batch) {
  const int threads = static_cast<int>(blockDim.x * blockDim.y);
  const int lane = static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x) % kWarp;
  const unsigned lanes = threads < kWarp ? (1U << threads) - 1 : kWholeWarp;
  int found = 0;
  for (int stride = batch.search_stride; stride > 0;) {
    const int candidate = found + lane * stride;
    const bool begun = candidate < batch.image_count &&
                       __ldg(&batch.images[candidate].first_tile) <= TileIndex(batch);
    const unsigned votes = __ballot_sync(lanes, begun);
    found += (__popc(votes) - 1) * stride;
    if (votes != lanes || lanes == kWholeWarp) stride >>= 5;
  }
  return found;
}

__device__ inline int Divide(int value, Divisor divisor) {
  return static_cast<int>((__umulhi(value, divisor.multiplier) + value) >> divisor.shift);
}

__device__ inline DeviceImage RegularImage(const DeviceBatch& batch, unsigned index) {
  DeviceImage image = batch.first;
  image.input += std::uint64_t{batch.input_step} * index;
  image.output += std::uint64_t{batch.output_step} * index;
  image.second_input += std::uint64_t{batch.second_input_step} * index;
  image.first_tile = static_cast<int>(index) * batch.tiles_in_image.value;
  return image;
}

__device__ inline Tile FindTile(const DeviceBatch& batch, Extent size) {
  int found = 0;
  DeviceImage image;
  if (batch.regular) {
    // Two loads that wait on each other are a good part of the life of a block with a small kernel.
    found = Divide(TileIndex(batch), batch.tiles_in_image);
    image = RegularImage(batch, found);
  } else {
    found = FindImage(batch);
    image = batch.images[found];
  }
  const int index = TileIndex(batch) - image.first_tile;
  const int down = Divide(index, image.tiles_across);
  const int x = (index - down * image.tiles_across.value) * size.width;
  const int y = down * size.height;
  return {image,
          found,
          ChannelIndex(batch),
          x,
          y,
          min(x + size.width, image.width),
          min(y + size.height, image.height)};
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
    int narrow = 0;
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      asm("cvt.rni.u8.f32 %0, %1;" : "=r"(narrow) : "f"(value));
    }
    if constexpr (std::is_same_v<T, std::uint16_t>) {
      asm("cvt.rni.u16.f32 %0, %1;" : "=r"(narrow) : "f"(value));
    }
    if constexpr (std::is_same_v<T, std::int16_t>) {
      asm("cvt.rni.s16.f32 %0, %1;" : "=r"(narrow) : "f"(value));
    }
    return static_cast<T>(narrow);
  }
}

// The same for four bytes, in two instructions where the GPU has F2IP.
__device__ __forceinline__ unsigned NarrowToBytes(const float (&values)[4]) {
  int rounded[4];
  for (int i = 0; i < 4; ++i) rounded[i] = __float2int_rn(values[i]);
  unsigned high = 0;
  unsigned all = 0;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(high) : "r"(rounded[3]), "r"(rounded[2]));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;"
      : "=r"(all)
      : "r"(rounded[1]), "r"(rounded[0]), "r"(high));
  return all;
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

// The input at (x, y), which may be outside the image. `fetch(x, y, channel)` reads one inside it.
template <class Fetch>
__device__ __forceinline__ float SampleWith(const DeviceBatch& batch, const Tile& tile, int x,
                                            int y, Fetch fetch) {
  x = Resolve(x, tile.width, batch.border);
  y = Resolve(y, tile.height, batch.border);
  if (x == kOutside || y == kOutside) return OutsideValue(batch, tile);
  const int alpha = batch.channels - 1;
  const float value = fetch(x, y, tile.channel);
  return batch.premultiply && tile.channel != alpha ? value * fetch(x, y, alpha) : value;
}

template <class T>
__device__ __forceinline__ float Sample(const DeviceBatch& batch, const Tile& tile, int x, int y) {
  return SampleWith(batch, tile, x, y, [&](int inside_x, int inside_y, int channel) {
    return Read<T>(tile.input,
                   SampleIndex(batch, tile, inside_x, inside_y) + channel - tile.channel);
  });
}

__device__ inline float Sample(const DeviceBatch& batch, const Tile& tile, int x, int y) {
  return WithType(batch.input_type,
                  [&](auto sample) { return Sample<decltype(sample)>(batch, tile, x, y); });
}

// Writes the output at (x, y) from its sum, unless that is outside the image.
__device__ inline void StoreSum(const DeviceBatch& batch, const Tile& tile, int x, int y,
                                float sum) {
  if (x >= tile.width || y >= tile.height) return;
  const Epilogue& epilogue = batch.epilogue;
  const std::size_t index = SampleIndex(batch, tile, x, y);
  const float input = epilogue.reads_input(tile.channel)
                          ? Read(tile.second_input, batch.second_input_type, index)
                          : 0;
  Write(tile.output, batch.output_type, index, epilogue.Apply(sum, input, tile.channel));
}

// For sums in registers, in a channel whose epilogue does not read the input. Most epilogues do
// nothing, and then cost one test.
template <int kCount>
__device__ __forceinline__ void ApplyEpilogue(const Epilogue& epilogue, float* sums) {
  if (epilogue.gain == 1 && epilogue.offset == 0) return;
#pragma unroll
  for (int i = 0; i < kCount; ++i) sums[i] = epilogue.Apply(sums[i]);
}

// Each addition can be off by 2^-24 of the sum, so this many stay within the promised 1e-5.
constexpr int kTapsInPlainSum = 160;

// Compensated summation: moves `partial` into `total`, and leaves in it what that addition rounded
// away.
__device__ __forceinline__ void KahanAdd(float& partial, float& total) {
  const float before = total;
  total += partial;
  partial = isfinite(total) ? partial - (total - before) : 0;
}

struct KahanSum {
  float partial = 0;
  float total = 0;

  __device__ void Add(float value) {
    partial += value;
    KahanAdd(partial, total);
  }
};

}  // namespace sluice::cuda
