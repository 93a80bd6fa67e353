// `register` for small kernels on u8, where there is no time to spare for making float planes.
//
// The tile stays in shared memory as the interleaved bytes that it is, and a row counts as one
// channel whose taps are kChannels apart. A byte is never converted: moved into an empty word it is
// the denormal float byte * 2^-149, which the GPU multiplies at full speed, and the taps and the
// gain carry the missing power of two. The results are those of the float path to the bit.

#include <cuda_pipeline.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/register_window.cuh"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {
namespace {

constexpr int kWarps = ByteTiling(3).warps;
constexpr int kBytesInThread = 8;
constexpr int kByteTileWidth = kBytesInThread * kWarp;

// The exponent that takes the taps' absolute sum to about 2^120.
int TapExponent(const Kernel& kernel) {
  return 120 - std::ilogb(std::max(kernel.AbsoluteSum(), 1e-30));
}

template <int kSize, int kChannels>
struct ByteHalo {
  static constexpr int kReach = kSize / 2 * kChannels;
  static constexpr int kMargin = RoundUp(kReach, kBytesInThread);
  static constexpr int kPitch =
      kByteTileWidth + 2 * kMargin + kBytesInThread;  // Odd, for the banks.
};

// `tile` counts bytes, not pixels.
template <int kSize, int kChannels>
__device__ __forceinline__ void LoadBytes(const DeviceBatch& batch, const Tile& tile,
                                          std::uint8_t* bytes) {
  using Margin = ByteHalo<kSize, kChannels>;
  constexpr int kUnitsInRow = Margin::kPitch / kBytesInThread;
  constexpr int kRowsAtOnce = kWarp * kWarps / kUnitsInRow;
  const auto* input = reinterpret_cast<const std::uint8_t*>(tile.input);
  const auto outside = static_cast<std::uint8_t>(batch.outside);
  const int thread = static_cast<int>(ThreadIndex());
  const int left = tile.x - Margin::kMargin;
  const int top = tile.y - kSize / 2;
  const int rows = tile.bottom - tile.y + kSize - 1;

  const int first_row = thread / kUnitsInRow;
  const int column = thread % kUnitsInRow * kBytesInThread;
  if (first_row < kRowsAtOnce && left + column >= 0 && left + column < tile.width) {
    std::uint8_t* to = bytes + first_row * Margin::kPitch + column;
    const auto from = [&](int y) { return input + static_cast<std::size_t>(y) * tile.width; };
    if (top >= 0 && top + rows <= tile.height) {
      const std::uint8_t* next = from(top + first_row) + left + column;
#pragma unroll 4
      for (int row = first_row; row < rows; row += kRowsAtOnce) {
        __pipeline_memcpy_async(to, next, kBytesInThread);
        to += kRowsAtOnce * Margin::kPitch;
        next += static_cast<std::size_t>(tile.width) * kRowsAtOnce;
      }
    } else {
#pragma unroll 1
      for (int row = first_row; row < rows;
           row += kRowsAtOnce, to += kRowsAtOnce * Margin::kPitch) {
        const int y = Resolve(top + row, tile.height, batch.border);
        if (y == kOutside) {
          *reinterpret_cast<uint2*>(to) = {outside * 0x01010101U, outside * 0x01010101U};
        } else {
          __pipeline_memcpy_async(to, from(y) + left + column, kBytesInThread);
        }
      }
    }
  }
  __pipeline_commit();

  // The few bytes beyond the left and the right edge.
  for (const int edge : {-Margin::kReach, tile.width}) {
    if (edge + Margin::kReach <= left || edge >= left + Margin::kPitch) continue;
#pragma unroll 1
    for (int i = thread; i < rows * Margin::kReach; i += kWarp * kWarps) {
      const int row = i / Margin::kReach;
      const int beyond = i % Margin::kReach;
      const int x =
          Resolve(edge / kChannels + beyond / kChannels, tile.width / kChannels, batch.border);
      const int y = Resolve(top + row, tile.height, batch.border);
      const int place = edge + beyond - left;
      if (place >= Margin::kPitch) continue;
      bytes[row * Margin::kPitch + place] = x == kOutside || y == kOutside
                                                ? outside
                                                : input[static_cast<std::size_t>(y) * tile.width +
                                                        x * kChannels + beyond % kChannels];
    }
  }
  __pipeline_wait_prior(0);
  __syncthreads();
}

template <int kCount>
__device__ __forceinline__ void ReadBytes(const std::uint8_t* from, float (&values)[kCount]) {
#pragma unroll
  for (int first = 0; first < kCount; first += kBytesInThread) {
    const uint2 words = *reinterpret_cast<const uint2*>(from + first);
#pragma unroll
    for (int i = 0; i < kBytesInThread; ++i) {
      values[first + i] =
          __uint_as_float(__byte_perm(i < 4 ? words.x : words.y, 0, 0x4440 + i % 4));
    }
  }
}

// Rounds, saturates and packs four results, in two instructions where the GPU has F2IP.
__device__ __forceinline__ unsigned PackBytes(const float* sums, const Epilogue& epilogue) {
  int rounded[4];
  for (int i = 0; i < 4; ++i) rounded[i] = __float2int_rn(epilogue.Apply(sums[i]));
  unsigned high = 0;
  unsigned all = 0;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(high) : "r"(rounded[3]), "r"(rounded[2]));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;"
      : "=r"(all)
      : "r"(rounded[1]), "r"(rounded[0]), "r"(high));
  return all;
}

template <int kSize, int kChannels>
__global__ void __launch_bounds__(kWarp* kWarps, ByteTiling(kSize).blocks)
    BytesKernel(const __grid_constant__ DeviceBatch batch,
                const __grid_constant__ RowTaps<kSize> taps) {
  using Margin = ByteHalo<kSize, kChannels>;
  constexpr int kRows = ByteTiling(kSize).rows;
  constexpr int kHeight = ByteTiling(kSize).height();
  constexpr int kUnits = 1 + 2 * Margin::kMargin / kBytesInThread;
  __shared__ alignas(16) std::uint8_t bytes[(kHeight + kSize - 1) * Margin::kPitch];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {kByteTileWidth, kHeight});
  LoadBytes<kSize, kChannels>(batch, tile, bytes);

  const int column = static_cast<int>(threadIdx.x) * kBytesInThread;
  if (tile.x + column >= tile.width) return;
#pragma unroll 1
  for (int y = tile.y + static_cast<int>(threadIdx.y) * kRows; y < tile.bottom;
       y += kRows * kWarps) {
    const std::uint8_t* corner = bytes + (y - tile.y) * Margin::kPitch + column;
    std::byte* to = tile.output + static_cast<std::size_t>(y) * tile.width + tile.x + column;
    float sums[kRows][kBytesInThread] = {};
#pragma unroll
    for (int row = 0; row < kRows + kSize - 1; ++row) {
      float in[kUnits * kBytesInThread];
      ReadBytes(corner + row * Margin::kPitch, in);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (row < r || row - r >= kSize) continue;
        AddRow<kSize, kChannels>(in + Margin::kMargin - Margin::kReach, taps.values[row - r],
                                 sums[r]);
      }
      // A finished row is stored at once, which frees its registers.
      if (const int done = row - kSize + 1; done >= 0) {
        const uint2 packed{PackBytes(sums[done], batch.epilogue),
                           PackBytes(sums[done] + 4, batch.epilogue)};
        if (y + done < tile.bottom) *reinterpret_cast<uint2*>(to) = packed;
        to += tile.width;
      }
    }
  }
}

// For kernels too large to unroll: the layout of register.cu, with kOutputs bytes a thread.
template <int kSize, int kChannels>
__global__ void __launch_bounds__(kWarp* kWarps, ByteTiling(kSize).blocks)
    ByteRowsKernel(const __grid_constant__ DeviceBatch batch,
                   const __grid_constant__ RowTaps<kSize> taps) {
  using Margin = ByteHalo<kSize, kChannels>;
  constexpr int kOutputs = kByteRunOutputs;
  constexpr int kHeight = ByteTiling(kSize).height();
  constexpr int kAcross = kByteTileWidth / kOutputs;
  __shared__ alignas(16) std::uint8_t bytes[(kHeight + kSize - 1) * Margin::kPitch];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {kByteTileWidth, kHeight});
  LoadBytes<kSize, kChannels>(batch, tile, bytes);

  const int thread = static_cast<int>(ThreadIndex());
  const int column = thread % kAcross * kOutputs;
#pragma unroll 1
  for (int top = 0; tile.y + top < tile.bottom; top += kWarp * kWarps / kAcross) {
    const int row = top + thread / kAcross;
    float sums[kOutputs] = {};
#pragma unroll 1
    for (int i = 0; i < kSize; ++i) {
      float in[kOutputs + 2 * Margin::kMargin];
      ReadBytes(bytes + (row + i) * Margin::kPitch + column, in);
      AddRow<kSize, kChannels>(in + Margin::kMargin - Margin::kReach, taps.values[i], sums);
    }
    std::byte* to = tile.output + static_cast<std::size_t>(tile.y + row) * tile.width + tile.x;
#pragma unroll
    for (int x = 0; x < kOutputs; x += kBytesInThread) {
      const uint2 packed{PackBytes(sums + x, batch.epilogue),
                         PackBytes(sums + x + 4, batch.epilogue)};
      if (tile.y + row < tile.bottom && tile.x + column + x < tile.right) {
        *reinterpret_cast<uint2*>(to + column + x) = packed;
      }
    }
  }
}

template <int kSize, int kChannels>
Launch PrepareBytes(const PassBatch& batch, Workspace& workspace) {
  static_assert(ByteTiling(kSize).warps == kWarps);
  void (*kernel)(DeviceBatch, RowTaps<kSize>) = nullptr;
  if constexpr (kSize <= kLargestUnrolledBytes) {
    kernel = BytesKernel<kSize, kChannels>;
  } else {
    kernel = ByteRowsKernel<kSize, kChannels>;
  }
  const int exponent = TapExponent(batch.kernel());
  RowTaps<kSize> taps(batch.kernel());
  for (auto& row : taps.values) {
    for (float& tap : row) tap = std::ldexp(tap, exponent);
  }
  PassBatch flat = batch;
  flat.settings.channels = 1;
  flat.settings.epilogue.gain = std::ldexp(batch.settings.epilogue.gain, 149 - exponent);
  for (PassImage& image : flat.images) image.width *= batch.settings.channels;
  return Bind(kernel, dim3(kWarp, kWarps), workspace,
              UploadBatch(flat, {kByteTileWidth, ByteTiling(kSize).height()}, workspace), taps);
}

template <int kChannels, class Sizes>
Prepare* Find(int size, Sizes sizes) {
  return FindInstance(size, sizes, [](auto found) -> Prepare* {
    return PrepareBytes<decltype(found)::value, kChannels>;
  });
}

}  // namespace

Prepare* FindByteRegister(const PassBatch& batch) {
  const PassSettings& settings = batch.settings;
  const Kernel& kernel = batch.kernel();
  const auto whole_words = [&](const PassImage& image) {
    return image.width * settings.channels % kBytesInThread == 0;
  };
  const bool applies =
      settings.input_type == SampleType::kU8 && settings.output_type == SampleType::kU8 &&
      !settings.epilogue.reads_input() && kernel.IsCentredSquare() &&
      settings.outside == std::clamp(std::floor(settings.outside), 0.0F, 255.0F) &&
      std::isnormal(std::ldexp(settings.epilogue.gain, 149 - TapExponent(kernel))) &&
      std::ranges::all_of(batch.images, whole_words) && batch.SharesTaps();
  if (!applies) return nullptr;
  if (settings.channels == 1) return Find<1>(kernel.width(), ByteSizes{});
  if (settings.channels == 3) return Find<3>(kernel.width(), RgbByteSizes{});
  return settings.channels == 4 ? Find<4>(kernel.width(), ByteSizes{}) : nullptr;
}

}  // namespace sluice::cuda
