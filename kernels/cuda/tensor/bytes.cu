// `tensor` for dense kernels on u8, in exact integer arithmetic.
//
// A row of taps is a banded matrix: 16 rows of samples times it are 16 rows of sums. One product
// takes 16 columns of two rows of taps, and there is one for each byte of the taps. A warp keeps
// the last rows of its channel in a ring, from which it loads each matrix once for all its columns.

#include <algorithm>
#include <array>
#include <cmath>

#include "common/plan/plan.h"
#include "kernels/cuda/tensor/forms.h"
#include "kernels/cuda/tensor/march.cuh"
#include "kernels/cuda/tensor/split_taps.h"

namespace sluice::cuda {
namespace {

constexpr int kChunk = 16;  // The columns in a matrix.
constexpr int kRibbonChunks = 4;
constexpr int kLargestSide = 65;
constexpr int kLongestShortSpan = 3;

// In eights, the inputs that eight outputs read.
constexpr int SpanOf(int width) { return std::max(2, DivideUp(width + 7, 8)); }
// The chunks that the first or the second eight outputs of a chunk read.
constexpr int ChunksOf(int span, int eight = 1) { return DivideUp(span + eight, 2); }
constexpr int RingPitch(int span) { return ((kRibbonChunks + ChunksOf(span) - 1) | 1) * kChunk; }

struct Bands {
  const uint4* fragments;  // For each two rows of taps, each chunk, each byte and each lane.
  int span;
  int row_pairs;
};

// In a chunk, word t has the columns t, t + 4, t + 8 and t + 12, so that lanes read neighbours.
template <int kSpan>
__device__ __forceinline__ void FillRing(const std::byte* const (&rows)[2], int pixel,
                                         std::byte* to) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    unsigned words[kRibbonChunks + ChunksOf(kSpan) - 1];
#pragma unroll
    for (int chunk = 0; chunk < kRibbonChunks + ChunksOf(kSpan) - 1; ++chunk) {
      const auto at = [&](int i) {
        return static_cast<unsigned>(rows[half][(4 * chunk + i) * 4 * pixel]);
      };
      words[chunk] = (at(3) * 256 + at(2)) * 65536 + (at(1) * 256 + at(0));
    }
    auto* row = reinterpret_cast<unsigned*>(to + (LaneGroup() + 8 * half) * RingPitch(kSpan));
#pragma unroll
    for (int chunk = 0; chunk < kRibbonChunks + ChunksOf(kSpan) - 1; ++chunk) {
      row[4 * chunk + LaneInGroup()] = words[chunk];
    }
  }
}

// `top` is the ring's row under the first row of taps.
template <int kSpan, int kBytes>
__device__ __forceinline__ void AddBands(const Bands& bands, const std::byte* ring, int ring_rows,
                                         int top, int4 (&sums)[kBytes][2 * kRibbonChunks]) {
  constexpr int kChunks = ChunksOf(kSpan);
  const uint4* fragments = bands.fragments + threadIdx.x;
  int row = top + static_cast<int>(threadIdx.x % 16 + threadIdx.x / 16);
#pragma unroll 1
  for (int pair = 0; pair < bands.row_pairs; ++pair, row += 2) {
    if (row >= ring_rows) row -= ring_rows;
    uint4 samples[kRibbonChunks + kChunks - 1];
#pragma unroll
    for (int i = 0; i < kRibbonChunks + kChunks - 1; ++i) {
      samples[i] = LoadMatrix(SharedAddress(ring) + row * RingPitch(kSpan) + i * kChunk);
    }
#pragma unroll
    for (int i = 0; i < kChunks * kBytes; ++i) {
      const uint4 band = __ldg(fragments + i * kWarp);
      const int chunk = i / kBytes;
#pragma unroll
      for (int eight = 0; eight < 2 * kRibbonChunks; ++eight) {
        if (chunk >= ChunksOf(kSpan, eight % 2)) continue;
        int4& sum = sums[i % kBytes][eight];
        sum = MultiplyAdd(samples[eight / 2 + chunk],
                          eight % 2 == 0 ? FirstHalf(band) : SecondHalf(band), sum);
      }
    }
    fragments += kChunks * kBytes * kWarp;
  }
}

// Calls `body` with the least span that has code, as a constant.
template <int kSpan, int kLongest, class Body>
__device__ __forceinline__ void WithSpan(int span, Body body) {
  if constexpr (kSpan < kLongest) {
    if (span > kSpan) return WithSpan<kSpan + (kSpan < 5 ? 1 : 2), kLongest>(span, body);
  }
  body(std::integral_constant<int, kSpan>());
}

constexpr int SpanWithCode(int width) { return SpanOf(width) | (SpanOf(width) > 5 ? 1 : 0); }

template <int kChannels>
using ByteFormat = MarchFormat<std::uint8_t, kChannels, kRibbonChunks * kChunk>;

// Short spans have a kernel of their own, which needs fewer registers.
template <int kBytes, int kChannels, bool kShort>
__global__ void __launch_bounds__(kWarp* kMarchWarps, kShort&& kBytes < 3 ? 4 : 3)
    TensorBytesKernel(const __grid_constant__ DeviceBatch batch,
                      const __grid_constant__ March march, const Bands bands) {
  constexpr int kLongest = kShort ? kLongestShortSpan : SpanOf(kLargestSide);
  if (!HasTile(batch)) return;
  const MarchWarp<ByteFormat<kChannels>> warp(batch, march);
  const int pixel = warp.channels();
  const int inputs[2] = {warp.InputAt(LaneInGroup(), LaneGroup()),
                         warp.InputAt(LaneInGroup(), LaneGroup() + 8)};
  float* const outputs = warp.SumAt(LaneInGroup(), LaneGroup());
  std::byte* const ring = warp.own_memory();
  const int ring_rows = march.lag + kSlabRows;
  int oldest = 0;
  warp.template Run<false, (ChunksOf(kLongest) - 1) * kChunk>([&](int slab, const std::byte* raw) {
    const bool complete = slab * kSlabRows >= march.lag;
    int4 sums[kBytes][2 * kRibbonChunks] = {};
    WithSpan<kShort ? 2 : kLongestShortSpan + 1, kLongest>(bands.span, [&](auto span) {
      constexpr int kSpan = decltype(span)::value;
      FillRing<kSpan>({raw + inputs[0], raw + inputs[1]}, pixel, ring + oldest * RingPitch(kSpan));
      oldest = oldest == march.lag ? 0 : oldest + kSlabRows;
      __syncwarp();
      if (complete) AddBands<kSpan>(bands, ring, ring_rows, oldest, sums);
    });
    if (!complete) return;
#pragma unroll
    for (int eight = 0; eight < 2 * kRibbonChunks; ++eight) {
      const auto whole = [&](int int4::* part) {
        auto sum = static_cast<float>(sums[kBytes - 1][eight].*part);
#pragma unroll
        for (int byte = kBytes - 2; byte >= 0; --byte) {
          sum = fmaf(sum, 256, static_cast<float>(sums[byte][eight].*part));
        }
        return sum;
      };
      float* upper = outputs + 8 * eight * pixel;
      float* lower = upper + 8 * warp.sums_pitch();
      upper[0] = whole(&int4::x);
      upper[4 * pixel] = whole(&int4::y);
      lower[0] = whole(&int4::z);
      lower[4 * pixel] = whole(&int4::w);
    }
  });
}

// With the epilogue's gains in them.
std::optional<FixedTaps> FixedTapsOf(const PassBatch& batch) {
  const Kernel& kernel = batch.kernel();
  const Epilogue& epilogue = batch.settings.epilogue;
  std::vector<double> taps;
  for (const double tap : kernel.Dense()) taps.push_back(tap * epilogue.gain);
  taps[kernel.anchor_y() * kernel.width() + kernel.anchor_x()] += epilogue.input_gain;
  std::optional<FixedTaps> fixed = ToFixed(taps);
  if (fixed && !std::isnormal(static_cast<float>(fixed->unit))) fixed.reset();
  return fixed;
}

// A lane gets the sums of the columns t and t + 4, so that lanes write neighbours too.
std::vector<uint4> Fragments(const Kernel& kernel, const FixedTaps& taps) {
  const int chunks = ChunksOf(SpanWithCode(kernel.width()));
  const int pitch = (chunks + 1) * kChunk;  // A row of taps, with zeros on either side.
  std::vector<std::uint8_t> padded(2 * taps.bytes * pitch);
  std::vector<uint4> fragments;
  for (int top = 0; top < kernel.height(); top += 2) {
    for (int i = 0; i < 2 * taps.bytes; ++i) {
      const int y = top + i % 2;
      for (int x = 0; x < kernel.width(); ++x) {
        padded[i * pitch + kChunk + x] =
            y < kernel.height() ? taps.Byte(y * kernel.width() + x, i / 2) : 0;
      }
    }
    for (int i = 0; i < chunks * taps.bytes * kWarp; ++i) {
      const int lane = i % kWarp;
      const int first = i / kWarp % taps.bytes * 2 * pitch + (i / kWarp / taps.bytes + 1) * kChunk +
                        lane % 4 - (lane / 8 + lane / 4 % 2 * 4);
      const auto word = [&](int at) {
        return PairOf(padded[at] | padded[at + 4] << 8, padded[at + 8] | padded[at + 12] << 8);
      };
      fragments.push_back(
          {word(first), word(first + pitch), word(first - 8), word(first + pitch - 8)});
    }
  }
  return fragments;
}

int Products(const Kernel& kernel, int bytes) {
  const int span = SpanWithCode(kernel.width());
  return DivideUp(kernel.height(), 2) * (ChunksOf(span, 0) + ChunksOf(span, 1)) * bytes / 2;
}

template <int kChannels, bool kShort>
auto KernelsFor() {
  return std::array{TensorBytesKernel<1, kChannels, kShort>,
                    TensorBytesKernel<2, kChannels, kShort>,
                    TensorBytesKernel<3, kChannels, kShort>};
}

Launch PrepareTensorBytes(const PassBatch& batch, Workspace& workspace) {
  const Kernel& kernel = batch.kernel();
  const FixedTaps taps = FixedTapsOf(batch).value_or(FixedTaps{});
  const int span = SpanWithCode(kernel.width());
  const int lag = RoundUp(kernel.height() - 1, kSlabRows);
  const March march(
      batch.settings,
      {kernel.anchor_x(), kernel.anchor_y(), (ChunksOf(span) - 1) * kChunk, lag,
       kRibbonChunks * kChunk, (lag + kSlabRows) * RingPitch(span)},
      {{.gain = static_cast<float>(taps.unit), .offset = batch.settings.epilogue.offset}});
  const Bands bands{workspace.Upload(Fragments(kernel, taps)), span, DivideUp(kernel.height(), 2)};
  auto kernels =
      ByteFormat<3>::Suits(batch.settings) ? KernelsFor<3, true>() : KernelsFor<0, true>();
  if (span > kLongestShortSpan) kernels = KernelsFor<0, false>();
  return BindMarch(kernels.at(taps.bytes - 1), batch, march, Products(kernel, taps.bytes),
                   workspace, bands);
}

}  // namespace

// A rounded tap is not exact beside a faint sum, so no quotient may follow.
Prepare* FindTensorBytes(const PassBatch& batch) {
  const PassSettings& settings = batch.settings;
  const bool applies = settings.input_type == SampleType::kU8 && !settings.premultiply &&
                       !std::get<Correlation>(batch.pass->operation).direct &&
                       settings.epilogue.kept_channel == kNoChannel &&
                       std::max(batch.kernel().width(), batch.kernel().height()) <= kLargestSide &&
                       CanMarch(batch) && FixedTapsOf(batch);
  return applies ? PrepareTensorBytes : nullptr;
}

int TensorBytesProducts(const PassBatch& batch) {
  return Products(batch.kernel(), FixedTapsOf(batch).value_or(FixedTaps{}).bytes);
}

}  // namespace sluice::cuda
