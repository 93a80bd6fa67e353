// `tensor` for any type: a plane of floats, split into halves.
//
// A row of taps is a banded matrix: 16 rows of samples times it are 16 rows of sums. One product
// takes eight columns of two rows of taps. Samples and taps are each two halves, and the product of
// the two low halves is left out.
//
// Halves have little range, so each tile is scaled by its own largest sample. Where that leaves
// some sample too faint, or one is not finite, which the band's zeros would spread, the block
// multiplies its tile out in floats instead.

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/cuda/linear/register_general.cuh"
#include "kernels/cuda/tensor/forms.h"
#include "kernels/cuda/tensor/mma.cuh"
#include "kernels/cuda/tensor/split_taps.h"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {
namespace {

using general::kPitch;
using general::kTile;
using general::kWarps;
using general::Lead;

// The taps that are taken with one window of samples.
constexpr Extent kLargestPart{33, 34};
constexpr int kEights = 8;  // Of columns, in a warp's 16 rows of outputs.
// A number that is this many powers of two under the largest still has 21 bits.
constexpr int kRangeOfHalves = 29;
// The scales of samples and of taps stay within this exponent, so that their product is a float.
constexpr int kMostScale = 60;

// The plane has a row under the zeros that pair an odd row of taps.
constexpr int kPlaneFloats = (kTile.height + kLargestPart.height - 1) * kPitch;
static_assert(kPlaneFloats >= general::kPlaneFloats + general::kTapFloats);

// In eights, the inputs that eight outputs read.
constexpr int SpanOf(int columns) { return std::max(2, DivideUp(columns + 7, 8)); }

// The columns of the part from `left`. Windows begin at multiples of four.
constexpr int PartWidth(int columns, int left) {
  return columns - left <= kLargestPart.width ? columns - left : kLargestPart.width / 4 * 4;
}

// After PaddedTaps come a vector with the taps' unit, which is zero where halves cannot hold them,
// and the fragments: for each part, each two rows, each eight of the span and each lane.
constexpr int PaddedFloats(int columns, int rows) { return RoundUp(columns, 4) * rows; }

// Calls `visit(eight)` for the window's samples, with a lane in each row.
template <class Visit>
__device__ __forceinline__ void ForEachEight(int rows, int eights, float* plane, Visit visit) {
  const float to_eights = __fdividef(1, static_cast<float>(rows));
#pragma unroll 4
  for (int i = static_cast<int>(ThreadIndex()); i < rows * eights; i += kWarp * kWarps) {
    const int eight =
        static_cast<int>((static_cast<float>(i) + 0.5F) * to_eights);  // Exact for so few.
    const int row = i - eight * rows;
    visit(plane + row * kPitch + 8 * eight);
  }
}

// Turns each eight floats into their high halves and then their low ones. Returns what a half then
// stands for, or zero where they do not fit.
__device__ __forceinline__ float SplitPlane(Extent needed, float* plane) {
  __shared__ uint2 of_warps[kWarps];
  // Without their signs, floats compare as their bits do. Zero goes round to be the largest.
  unsigned largest = 0;
  unsigned least = ~0U;
  ForEachEight(needed.height, needed.width / 8, plane, [&](const float* place) {
    float values[8];
    ReadVectors(place, values);
    for (const float value : values) {
      largest = max(largest, 2 * __float_as_uint(value));
      least = min(least, 2 * __float_as_uint(value) - 1);
    }
  });
  for (int step = kWarp / 2; step > 0; step /= 2) {
    largest = max(largest, __shfl_xor_sync(kWholeWarp, largest, step));
    least = min(least, __shfl_xor_sync(kWholeWarp, least, step));
  }
  if (threadIdx.x == 0) of_warps[threadIdx.y] = {largest, least};
  __syncthreads();
  for (const uint2 other : of_warps) {
    largest = max(largest, other.x);
    least = min(least, other.y);
  }
  const int exponent = largest == 0 ? 0 : static_cast<int>(largest >> 24) - 127;
  if (abs(exponent - 14) > kMostScale ||
      static_cast<int>(least >> 24) - 127 < exponent - kRangeOfHalves) {
    return 0;
  }

  const float scale = __int_as_float((127 + 14 - exponent) << 23);
  ForEachEight(needed.height, needed.width / 8, plane, [&](float* place) {
    float values[8];
    ReadVectors(place, values);
    SplitPair pairs[4];
    for (int i = 0; i < 4; ++i) {
      pairs[i] = Split(values[2 * i] * scale, values[2 * i + 1] * scale, kLowGain);
    }
    auto* halves = reinterpret_cast<uint4*>(place);
    halves[0] = {pairs[0].high, pairs[1].high, pairs[2].high, pairs[3].high};
    halves[1] = {pairs[0].low, pairs[1].low, pairs[2].low, pairs[3].low};
  });
  __syncthreads();
  return __int_as_float((127 - 14 + exponent) << 23);
}

// The products of high halves start afresh for each two rows, as a long sum would cut them off.
template <int kSpan>
__device__ __forceinline__ void AddPart(unsigned corner, const uint4* fragments, int row_pairs,
                                        float unit, float4 (&sums)[kEights]) {
  float4 small[kEights] = {};
#pragma unroll 1
  for (; row_pairs > 0; --row_pairs) {
    uint4 band[kSpan];
#pragma unroll
    for (int i = 0; i < kSpan; ++i) band[i] = __ldg(fragments + i * kWarp);
    float4 large[kEights] = {};
#pragma unroll
    for (int input = 0; input < kEights + kSpan - 1; ++input) {
      const uint4 high = LoadMatrix(corner + 32 * input);
      const uint4 low = LoadMatrix(corner + 32 * input + 16);
#pragma unroll
      for (int i = 0; i < kSpan; ++i) {
        const int output = input - i;
        if (output < 0 || output >= kEights) continue;
        small[output] = MultiplyAdd(high, SecondHalf(band[i]), small[output]);
        large[output] = MultiplyAdd(high, FirstHalf(band[i]), large[output]);
        small[output] = MultiplyAdd(low, FirstHalf(band[i]), small[output]);
        if (i == kSpan - 1) sums[output] = AddScaled(large[output], unit, sums[output]);
      }
    }
    corner += 2 * kPitch * sizeof(float);
    fragments += kSpan * kWarp;
  }
#pragma unroll
  for (int i = 0; i < kEights; ++i) sums[i] = AddScaled(small[i], unit / kLowGain, sums[i]);
}

__device__ __forceinline__ void Clear(float* plane) {
  for (unsigned i = ThreadIndex(); i < kPlaneFloats / 4; i += kWarp * kWarps) {
    reinterpret_cast<float4*>(plane)[i] = {};
  }
  __syncthreads();
}

// False, with nothing written, where halves cannot hold the tile.
__device__ __forceinline__ bool FilterInHalves(const DeviceBatch& batch, const Tile& tile,
                                               float* plane) {
  const int lead = Lead(batch.anchor_x);
  const int columns = lead + batch.kernel_width;
  const float* header = tile.taps + PaddedFloats(columns, batch.kernel_height);
  const float tap_unit = __ldg(header);
  const uint4* fragments = reinterpret_cast<const uint4*>(header) + 1 + threadIdx.x;
  const int lane = static_cast<int>(threadIdx.x);
  float* corner = plane + threadIdx.y / 2 * 16 * kPitch + threadIdx.y % 2 * 8 * kEights;
  const unsigned own_row = SharedAddress(corner + (lane % 16 + lane / 16) * kPitch);

  float4 sums[kEights] = {};
  for (int top = 0; top < batch.kernel_height; top += kLargestPart.height) {
    const int rows = min(kLargestPart.height, batch.kernel_height - top);
    const int pairs = DivideUp(rows, 2);
    for (int left = 0; left < columns; left += PartWidth(columns, left)) {
      const int span = SpanOf(PartWidth(columns, left));
      const Extent halo{8 * (span - 1), 2 * pairs - 1};
      // The band's zeros meet what lies beyond a short tile's window.
      if (tile.right - tile.x < kTile.width || tile.bottom - tile.y < kTile.height) Clear(plane);
      LoadWindow<kPitch, kWarps>(
          batch, tile, WindowOf(tile, batch.anchor_x + lead - left, batch.anchor_y - top, halo),
          plane);
      const float unit =
          tap_unit * SplitPlane({kTile.width + halo.width, kTile.height + halo.height}, plane);
      if (unit == 0) return false;
      if (span == 2) AddPart<2>(own_row, fragments, pairs, unit, sums);
      if (span == 3) AddPart<3>(own_row, fragments, pairs, unit, sums);
      if (span == 4) AddPart<4>(own_row, fragments, pairs, unit, sums);
      if (span == 5) AddPart<5>(own_row, fragments, pairs, unit, sums);
      fragments += pairs * span * kWarp;
      __syncthreads();
    }
  }

  auto* own = reinterpret_cast<float2*>(corner + LaneGroup() * kPitch) + LaneInGroup();
#pragma unroll
  for (int i = 0; i < kEights; ++i) {
    own[4 * i] = {sums[i].x, sums[i].y};
    own[4 * i + 4 * kPitch] = {sums[i].z, sums[i].w};
  }
  __syncthreads();
  constexpr int kRows = kTile.height / kWarps;
  const int row = static_cast<int>(threadIdx.y) * kRows;
  StoreFromShared<kRows>(batch, tile, tile.y + row, plane + row * kPitch, kPitch);
  return true;
}

__global__ void __launch_bounds__(kWarp* kWarps, 3)
    TensorPlanesKernel(const __grid_constant__ DeviceBatch batch) {
  __shared__ alignas(16) float plane[kPlaneFloats];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kTile);
  if (FilterInHalves(batch, tile, plane)) return;
  general::FilterTile(batch, tile, plane, plane + general::kPlaneFloats);
}

// Calls `visit(part)` in the kernel's order. A part's columns count from the lead's first.
template <class Visit>
void ForEachPart(const Kernel& kernel, Visit visit) {
  const int columns = Lead(kernel.anchor_x()) + kernel.width();
  for (int top = 0; top < kernel.height(); top += kLargestPart.height) {
    for (int left = 0; left < columns; left += PartWidth(columns, left)) {
      visit(Rect{left, top, PartWidth(columns, left),
                 std::min(kLargestPart.height, kernel.height() - top)});
    }
  }
}

std::vector<float> TapsInBothForms(const Kernel& kernel) {
  std::vector<float> words = general::PaddedTaps(kernel);
  const int pitch = static_cast<int>(words.size()) / kernel.height();
  float largest = 0;
  for (const float tap : words) largest = std::max(largest, std::abs(tap));
  const int exponent = ExponentForHalves(largest);
  std::vector<SplitTap> taps;
  taps.reserve(words.size());
  for (const double tap : words)
    taps.push_back(SplitIntoHalves(std::ldexp(tap, exponent), kLowGain));
  const bool fit = std::abs(exponent) < kMostScale - 11 &&
                   std::ranges::none_of(
                       words,
                       [&](float tap) {
                         return tap != 0 && std::abs(tap) < std::ldexp(largest, -kRangeOfHalves);
                       });
  words.insert(words.end(), {fit ? std::ldexp(1.0F, -exponent) : 0, 0, 0, 0});

  ForEachPart(kernel, [&](const Rect& part) {
    const auto at = [&](int x, int y) {
      const bool inside = x >= 0 && x < part.width && y < part.height;
      return inside ? taps[(part.y + y) * pitch + part.x + x] : SplitTap{};
    };
    for (int y = 0; y < part.height; y += 2) {
      for (int i = 0; i < SpanOf(part.width) * kWarp; ++i) {
        const int x = i / kWarp * 8 + i % 4 * 2 - i % kWarp / 4;
        for (const auto half : {&SplitTap::high, &SplitTap::low}) {
          for (const int row : {y, y + 1}) {
            words.push_back(std::bit_cast<float>(PairOf(at(x, row).*half, at(x + 1, row).*half)));
          }
        }
      }
    }
  });
  return words;
}

}  // namespace

int TensorPlanesProducts(const Kernel& kernel) {
  int products = 0;
  ForEachPart(kernel, [&](const Rect& part) {
    products += 3 * DivideUp(part.height, 2) * SpanOf(part.width);
  });
  return products;
}

int TensorPlanesParts(const Kernel& kernel) {
  int parts = 0;
  ForEachPart(kernel, [&](const Rect& /*part*/) { ++parts; });
  return parts;
}

Launch PrepareTensorPlanes(const PassBatch& batch, Workspace& workspace) {
  Block block = general::BlockFor(batch.kernel());
  block.instructions += kInstructionsForProduct * TensorPlanesProducts(batch.kernel());
  return Bind(TensorPlanesKernel, block, workspace,
              UploadBatch(batch, kTile, workspace, TapsInBothForms));
}

}  // namespace sluice::cuda
