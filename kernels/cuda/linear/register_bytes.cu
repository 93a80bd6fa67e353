// `register` for small kernels on u8, where there is no time to spare for making float planes.
//
// The tile stays in shared memory as the interleaved bytes that it is, and a row counts as one
// channel whose taps are kChannels apart. A byte is never converted: moved into an empty word it is
// the denormal float byte * 2^-149, which the GPU multiplies at full speed, and the taps and the
// gain carry the missing power of two. The results are those of the float path to the bit.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/cuda/device/raw_rows.cuh"
#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/register_window.cuh"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {
namespace {

constexpr int kWarps = ByteTiling(3).warps;
constexpr int kBytesInThread = 8;

// The exponent that takes the taps' absolute sum to about 2^120.
int TapExponent(const Kernel& kernel) {
  return 120 - std::ilogb(std::max(kernel.AbsoluteSum(), 1e-30));
}

// A thread stores eight aligned bytes. Where rows begin anywhere, some of those are its neighbour's
// sums, so a tile is narrower than a warp by one thread.
constexpr int ByteTileWidth(bool aligned) { return kBytesInThread * (aligned ? kWarp : kWarp - 1); }

template <int kSize, int kChannels, bool kAligned = true>
struct ByteHalo {
  static constexpr int kReach = kSize / 2 * kChannels;
  static constexpr int kMargin = kAligned ? RoundUp(kReach, kBytesInThread) : kReach;
  static constexpr int kWidth = kBytesInThread * kWarp + 2 * kMargin;
  static constexpr int kPitch = RawLayout::PitchFor(kWidth);
  static constexpr int kBytes = (ByteTiling(kSize).height() + kSize - 1) * kPitch + kVectorBytes;

  // `tile` counts bytes, not pixels. Ends with a barrier.
  static __device__ __forceinline__ RawColumns Load(const RawLayout& layout, const Tile& tile,
                                                    std::byte* bytes) {
    const int end = min(tile.x + kBytesInThread * kWarp, tile.width) + kReach;
    const RawColumns columns{tile.input, tile.width, tile.height, tile.x - kMargin, end};
    LoadRawRows(layout, columns, tile.y - kSize / 2, tile.bottom - tile.y + kSize - 1, bytes);
    return columns;
  }
};

template <bool kAligned, int kCount>
__device__ __forceinline__ void ReadBytes(const std::byte* bytes, int at, float (&values)[kCount]) {
  unsigned words[DivideUp(kCount, 4) + 1];
  if constexpr (kAligned) {
#pragma unroll
    for (int i = 0; i < kCount / 4; i += 2) {
      const uint2 pair = *reinterpret_cast<const uint2*>(bytes + at + 4 * i);
      words[i] = pair.x;
      words[i + 1] = pair.y;
    }
  } else {
    const auto* from = reinterpret_cast<const unsigned*>(bytes + (at & ~3));
#pragma unroll
    for (int i = 0; i <= DivideUp(kCount, 4); ++i) words[i] = from[i];
#pragma unroll
    for (int i = 0; i < DivideUp(kCount, 4); ++i) {
      words[i] = __funnelshift_r(words[i], words[i + 1], 8 * at);
    }
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    values[i] = __uint_as_float(__byte_perm(words[i / 4], 0, 0x4440 + i % 4));
  }
}

__device__ __forceinline__ uint2 PackBytes(const float* sums, const Epilogue& epilogue) {
  float values[2][4];
  for (int i = 0; i < kBytesInThread; ++i) values[i / 4][i % 4] = epilogue.Apply(sums[i]);
  return {NarrowToBytes(values[0]), NarrowToBytes(values[1])};
}

// The bytes before the first multiple of eight.
__device__ __forceinline__ int HeadOf(const std::byte* row) {
  return -static_cast<int>(reinterpret_cast<std::uintptr_t>(row)) & 7;
}

// The whole warp calls it. `to` is where the thread's own sums belong, `rest` bytes from the row's
// end. What lies before the row's first eight aligned bytes, and after its last, goes to `ends`.
__device__ __forceinline__ void StoreUnaligned(std::byte* to, uint2 own, int rest,
                                               uint2 (&ends)[2]) {
  const int head = HeadOf(to);
  const uint2 next{__shfl_down_sync(kWholeWarp, own.x, 1), __shfl_down_sync(kWholeWarp, own.y, 1)};
  const uint3 words = head < 4 ? uint3{own.x, own.y, next.x} : uint3{own.y, next.x, next.y};
  const uint2 moved{__funnelshift_r(words.x, words.y, 8 * head),
                    __funnelshift_r(words.y, words.z, 8 * head)};
  if (rest - head >= kBytesInThread) *reinterpret_cast<uint2*>(Advance(to, head, 1)) = moved;
  if (threadIdx.x == 0) ends[0] = own;
  if (static_cast<unsigned>(rest - head - 1) < kBytesInThread - 1) ends[1] = moved;
}

__device__ __forceinline__ void StoreEnds(const Tile& tile, const uint2 (*ends)[2]) {
  if (tile.x > 0 && tile.right + 2 * kBytesInThread <= tile.width) return;
  __syncthreads();
  for (int i = static_cast<int>(ThreadIndex()); i < 16 * (tile.bottom - tile.y);
       i += kWarp * kWarps) {
    std::byte* row = Advance(tile.output, tile.y + i / 16, tile.width);
    const int head = min(HeadOf(row), tile.width);
    const int first = i % 16 < 8 ? 0 : tile.width - (tile.width - head) % 8;
    const int owner = i % 16 < 8 ? 0 : first - head;  // The first sum of the thread that had them.
    if (owner >= tile.x && owner < tile.right && first + i % 8 < (i % 16 < 8 ? head : tile.width)) {
      row[first + i % 8] = reinterpret_cast<const std::byte*>(ends)[i];
    }
  }
}

// Adds a row of the thread's window to each row of sums that it lies under.
template <int kSize, int kChannels, int kRows>
__device__ __forceinline__ void AddToRows(const float* in, int row, const RowTaps<kSize>& taps,
                                          float (&sums)[kRows][kBytesInThread]) {
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    if (row >= r && row - r < kSize) AddRow<kSize, kChannels>(in, taps.values[row - r], sums[r]);
  }
}

template <int kSize, int kChannels, bool kAligned>
__global__ void __launch_bounds__(kWarp* kWarps, kAligned ? ByteTiling(kSize).blocks : 6)
    BytesKernel(const __grid_constant__ DeviceBatch batch, const __grid_constant__ RawLayout layout,
                const __grid_constant__ RowTaps<kSize> taps) {
  using Margin = ByteHalo<kSize, kChannels, kAligned>;
  constexpr int kRows = ByteTiling(kSize).rows;
  __shared__ alignas(16) std::byte bytes[Margin::kBytes];
  __shared__ uint2 ends[kAligned ? 1 : ByteTiling(kSize).height()][2];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {ByteTileWidth(kAligned), ByteTiling(kSize).height()});
  const RawColumns columns = Margin::Load(layout, tile, bytes);

  const int column = static_cast<int>(threadIdx.x) * kBytesInThread;
  const int rest = column < ByteTileWidth(kAligned) ? tile.width - tile.x - column : 0;
  if (kAligned && rest <= 0) return;
#pragma unroll 1
  for (int y = tile.y + static_cast<int>(threadIdx.y) * kRows; y < tile.bottom;
       y += kRows * kWarps) {
    const std::byte* corner = bytes + (y - tile.y) * Margin::kPitch + column;
    std::byte* to = tile.output + static_cast<std::size_t>(y) * tile.width + tile.x + column;
    float sums[kRows][kBytesInThread] = {};
#pragma unroll
    for (int row = 0; row < kRows + kSize - 1; ++row) {
      float in[kBytesInThread + 2 * Margin::kMargin];
      ReadBytes<kAligned>(corner + row * Margin::kPitch,
                          columns.Skew(y - kSize / 2 + (kAligned ? row % 2 : row)), in);
      AddToRows<kSize, kChannels>(in + Margin::kMargin - Margin::kReach, row, taps, sums);
      // A finished row is stored at once, which frees its registers.
      if (const int done = row - kSize + 1; done >= 0) {
        const uint2 packed = PackBytes(sums[done], batch.epilogue);
        if constexpr (kAligned) {
          if (y + done < tile.bottom) *reinterpret_cast<uint2*>(to) = packed;
        } else {
          StoreUnaligned(to, packed, y + done < tile.bottom ? rest : 0, ends[y - tile.y + done]);
        }
        to += tile.width;
      }
    }
  }
  if constexpr (!kAligned) StoreEnds(tile, ends);
}

// For kernels too large to unroll: the layout of register.cu, with kOutputs bytes a thread.
template <int kSize, int kChannels>
__global__ void __launch_bounds__(kWarp* kWarps, ByteTiling(kSize).blocks)
    ByteRowsKernel(const __grid_constant__ DeviceBatch batch,
                   const __grid_constant__ RawLayout layout,
                   const __grid_constant__ RowTaps<kSize> taps) {
  using Margin = ByteHalo<kSize, kChannels>;
  constexpr int kOutputs = kByteRunOutputs;
  constexpr int kHeight = ByteTiling(kSize).height();
  constexpr int kAcross = ByteTileWidth(true) / kOutputs;
  __shared__ alignas(16) std::byte bytes[Margin::kBytes];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {ByteTileWidth(true), kHeight});
  const RawColumns columns = Margin::Load(layout, tile, bytes);

  const int thread = static_cast<int>(ThreadIndex());
  const int column = thread % kAcross * kOutputs;
#pragma unroll 1
  for (int top = 0; tile.y + top < tile.bottom; top += kWarp * kWarps / kAcross) {
    const int row = top + thread / kAcross;
    float sums[kOutputs] = {};
#pragma unroll 1
    for (int i = 0; i < kSize; ++i) {
      float in[kOutputs + 2 * Margin::kMargin];
      ReadBytes<true>(bytes + (row + i) * Margin::kPitch + column,
                      columns.Skew(tile.y - kSize / 2 + row + i), in);
      AddRow<kSize, kChannels>(in + Margin::kMargin - Margin::kReach, taps.values[i], sums);
    }
    std::byte* to = tile.output + static_cast<std::size_t>(tile.y + row) * tile.width + tile.x;
#pragma unroll
    for (int x = 0; x < kOutputs; x += kBytesInThread) {
      const uint2 packed = PackBytes(sums + x, batch.epilogue);
      if (tile.y + row < tile.bottom && tile.x + column + x < tile.right) {
        *reinterpret_cast<uint2*>(to + column + x) = packed;
      }
    }
  }
}

template <int kSize, int kChannels, bool kAligned>
Launch PrepareBytes(const PassBatch& batch, Workspace& workspace) {
  static_assert(ByteTiling(kSize).warps == kWarps);
  void (*kernel)(DeviceBatch, RawLayout, RowTaps<kSize>) = nullptr;
  if constexpr (kSize <= kLargestUnrolledBytes) {
    kernel = BytesKernel<kSize, kChannels, kAligned>;
  } else {
    kernel = ByteRowsKernel<kSize, kChannels>;
  }
  const int exponent = TapExponent(batch.kernel());
  // Integers have no NaN for a zero to spread, so a kernel is padded to a centred square.
  const Rect window = batch.kernel().bounds();
  const std::vector<float> dense = batch.kernel().Dense();
  RowTaps<kSize> taps;
  for (int i = 0; i < std::ssize(dense); ++i) {
    taps.values[kSize / 2 + window.y + i / window.width][kSize / 2 + window.x + i % window.width] =
        std::ldexp(dense[i], exponent);
  }
  PassBatch flat = batch;
  flat.settings.channels = 1;
  flat.settings.epilogue.gain = std::ldexp(batch.settings.epilogue.gain, 149 - exponent);
  for (PassImage& image : flat.images) image.width *= batch.settings.channels;
  return Bind(kernel, dim3(kWarp, kWarps), workspace,
              UploadBatch(flat, {ByteTileWidth(kAligned), ByteTiling(kSize).height()}, workspace),
              RawLayout(batch.settings, ByteHalo<kSize, kChannels, kAligned>::kWidth), taps);
}

template <int kChannels, class Sizes>
Prepare* Find(int size, bool aligned, Sizes sizes) {
  if (aligned) {
    return FindInstance(size, sizes, [](auto found) -> Prepare* {
      return PrepareBytes<decltype(found)::value, kChannels, true>;
    });
  }
  return FindInstance(size, ByteSizes{}, [](auto found) -> Prepare* {
    return PrepareBytes<decltype(found)::value, kChannels, false>;
  });
}

}  // namespace

bool HasAlignedBytes(const PassBatch& batch) {
  return std::ranges::all_of(batch.images, [&](const PassImage& image) {
    return image.width * batch.settings.channels % kBytesInThread == 0;
  });
}

Prepare* FindByteRegister(const PassBatch& batch) {
  const PassSettings& settings = batch.settings;
  const Kernel& kernel = batch.kernel();
  const bool applies =
      settings.input_type == SampleType::kU8 && settings.output_type == SampleType::kU8 &&
      !settings.epilogue.reads_input() && !settings.premultiply && batch.AllowsRawRows() &&
      std::isnormal(std::ldexp(settings.epilogue.gain, 149 - TapExponent(kernel))) &&
      batch.SharesTaps();
  if (!applies) return nullptr;
  const int size = 2 * std::max(1, kernel.Reach()) + 1;
  const bool aligned = HasAlignedBytes(batch);
  if (settings.channels == 1) return Find<1>(size, aligned, ByteSizes{});
  if (settings.channels == 3) return Find<3>(size, aligned, RgbByteSizes{});
  return settings.channels == 4 ? Find<4>(size, aligned, ByteSizes{}) : nullptr;
}

}  // namespace sluice::cuda
