// Larger medians of any type. A block sorts the samples of a square region once, and the sorted
// list is cut into 64 bins of equal length. A histogram of those finds the median's bin. In it, the
// median is the n-th sample that lies in the window, and four places are tested in one word.

#include <algorithm>
#include <cub/block/block_radix_sort.cuh>

#include "common/plan/plan.h"
#include "kernels/cuda/nonlinear/sliding_histogram.cuh"
#include "kernels/cuda/nonlinear/windows.cuh"

namespace sluice::cuda {
namespace {

constexpr int kBins = 64;  // One more counts the NaNs.
constexpr int kHistograms = 256;
constexpr int kNarrowestTile = 16;
using Histogram = SlidingHistogram<kBins + 1, kHistograms>;

template <int kSide>
struct Region {
  static constexpr int kThreads = 4 * kSide;
  static constexpr int kSamples = kSide * kSide;
  static constexpr int kOwn = kSamples / kThreads;
  static constexpr int kBinSamples = kSamples / kBins;
  static constexpr int kPitch = kSide + 4;
  using Sort =
      cub::BlockRadixSort<unsigned, kWarp, kOwn, std::uint16_t, 4, true, cub::BLOCK_SCAN_WARP_SCANS,
                          cudaSharedMemBankSizeFourByte, kThreads / kWarp>;

  struct Ranked {
    unsigned counts[Histogram::kSharedBytes / sizeof(unsigned)];
    // The column and the row of each rank, at Slot. Bins begin in different banks.
    alignas(16) std::uint8_t places[2][kBins][kBinSamples + 16];
    std::uint8_t bins[kSide * kPitch];
  };
  union Memory {
    Sort::TempStorage sort;
    Ranked ranked;
  };

  static constexpr Extent TileFor(const Footprint& window) {
    return {kSide + 1 - window.width, kSide + 1 - window.height};
  }
};

// Of 32 ranks, word i has the i-th of each eight. The tests of eight words then make a mask in
// order.
constexpr int Slot(int rank) { return rank / 32 * 32 + rank % 8 * 4 + rank % 32 / 8; }

// The top bit of each byte of the result says whether that byte of a word is in an interval.
struct ByteInterval {
  __device__ ByteInterval(int first, int count)
      : from((0x80 - first) * 0x01010101U), to((0x80 + first + count - 1) * 0x01010101U) {}
  [[nodiscard]] __device__ unsigned Test(unsigned bytes) const {
    return (bytes + from) & (to - bytes);
  }

  unsigned from;
  unsigned to;
};

__device__ __forceinline__ int NthSetBit(unsigned mask, int n) {
  int bit = 0;
#pragma unroll
  for (int half = 16; half > 0; half /= 2) {
    if (const int lower = __popc(mask >> bit & ((1U << half) - 1)); lower <= n) {
      n -= lower;
      bit += half;
    }
  }
  return bit;
}

// Where in a bin the n-th of its samples in a window is.
template <int kBinSamples>
__device__ __forceinline__ int NthInWindow(const std::uint8_t* columns, const std::uint8_t* rows,
                                           ByteInterval across, ByteInterval down, int n) {
  unsigned mask = 0;
  int first = 0;
#pragma unroll 1
  for (;; first += 32) {
    mask = 0;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint4 x = *reinterpret_cast<const uint4*>(columns + first + 16 * half);
      const uint4 y = *reinterpret_cast<const uint4*>(rows + first + 16 * half);
      for (const uint2 word : {uint2{x.x, y.x}, {x.y, y.y}, {x.z, y.z}, {x.w, y.w}}) {
        mask = mask >> 1 | (across.Test(word.x) & down.Test(word.y) & 0x80808080);
      }
    }
    if (__popc(mask) > n || first + 32 == kBinSamples) break;
    n -= __popc(mask);
  }
  return Slot(first + NthSetBit(mask, n));
}

// Ends with a barrier. Samples beyond `needed` are in no window.
template <int kSide>
__device__ __forceinline__ void RankRegion(const DeviceBatch& batch, const Tile& tile, Rect needed,
                                           const Keys& keys,
                                           typename Region<kSide>::Memory& memory) {
  using Square = Region<kSide>;
  const int thread = static_cast<int>(ThreadIndex());
  const int column = thread % kSide;
  // Through shared memory, so that the code for borders and types is not unrolled.
  auto* staged = reinterpret_cast<unsigned*>(&memory) + thread;
  static_assert(sizeof(memory) >= Square::kSamples * sizeof(unsigned));
#pragma unroll 4
  for (int i = 0; i < Square::kOwn; ++i) {
    const int row = 4 * i + thread / kSide;
    staged[i * Square::kThreads] =
        column < needed.width && row < needed.height
            ? keys.Of(Sample(batch, tile, needed.x + column, needed.y + row))
            : 0;
  }
  unsigned own[Square::kOwn];
  std::uint16_t places[Square::kOwn];
#pragma unroll
  for (int i = 0; i < Square::kOwn; ++i) {
    own[i] = staged[i * Square::kThreads];
    places[i] = (4 * i + thread / kSide) * 256 + column;
  }
  __syncthreads();
  typename Square::Sort(memory.sort).Sort(own, places, 0, keys.bits);
  __syncthreads();

  const int bin = thread * Square::kOwn / Square::kBinSamples;
  const int first = Slot(thread * Square::kOwn % Square::kBinSamples);
#pragma unroll
  for (int i = 0; i < Square::kOwn; ++i) {
    const int x = places[i] % 256;
    const int y = places[i] / 256;
    memory.ranked.places[0][bin][first + Slot(i)] = x;
    memory.ranked.places[1][bin][first + Slot(i)] = y;
    memory.ranked.bins[y * Square::kPitch + x] = own[i] == Keys::kOfNaN ? kBins : bin;
  }
  __syncthreads();
}

template <int kSide>
__global__ void __launch_bounds__(Region<kSide>::kThreads, kSide == 64 ? 4 : 1)
    RankMedianKernel(const __grid_constant__ DeviceBatch batch, const Footprint window,
                     const Keys keys, const Ranking ranking) {
  using Square = Region<kSide>;
  extern __shared__ __align__(16) unsigned square_words[];
  auto& memory = *reinterpret_cast<Square::Memory*>(square_words);
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, Square::TileFor(window));
  const Extent size{tile.right - tile.x, tile.bottom - tile.y};
  const Rect needed{tile.x - window.width / 2, tile.y - window.height / 2,
                    size.width + window.width - 1, size.height + window.height - 1};
  RankRegion<kSide>(batch, tile, needed, keys, memory);

  // Several threads share each column.
  const int thread = static_cast<int>(ThreadIndex());
  const int rows = DivideUp(size.height, kHistograms / size.width);
  const int x = thread % size.width;
  const int top = thread / size.width * rows;
  if (top >= size.height) return;
  const auto& [unused, places, bins] = memory.ranked;
  Histogram histogram(memory.ranked.counts, bins + top * Square::kPitch + x, Square::kPitch,
                      {window.width, window.height});
  const int all = window.width * window.height;
  for (int y = top; y < min(top + rows, size.height); ++y) {
    histogram.AddLastRow();
    const float median =
        MedianOf(keys, all - histogram.CountOf(kBins), all, ranking, [&](int rank) {
          const auto [bin, n] = histogram.Find(rank);
          const int slot = NthInWindow<Square::kBinSamples>(
              places[0][bin], places[1][bin], {x, window.width}, {y, window.height}, n);
          return keys.Of(Sample(batch, tile, needed.x + places[0][bin][slot],
                                needed.y + places[1][bin][slot]));
        });
    Write(tile.output, batch.output_type, SampleIndex(batch, tile, tile.x + x, tile.y + y), median);
    histogram.MoveDown();
  }
}

// For each output: its share of the sort, of starting the histograms, and its own two rows.
template <int kSide>
double Instructions(const Footprint& window) {
  const Extent tile = Region<kSide>::TileFor(window);
  const double for_tile = 300.0 * kSide * kSide + 8.0 * kHistograms * window.bounds().area();
  return for_tile / (tile.width * tile.height) + 16 * window.width + 3 * Region<kSide>::kBinSamples;
}

template <int kSide>
bool Fits(const Footprint& window, const Target& target) {
  const Extent tile = Region<kSide>::TileFor(window);
  return std::min(tile.width, tile.height) >= kNarrowestTile &&
         sizeof(typename Region<kSide>::Memory) <= target.shared_bytes;
}

template <int kSide>
Launch PrepareRegions(const PassBatch& batch, Workspace& workspace) {
  const auto& median = std::get<Median>(batch.pass->operation);
  const Block block{dim3(kWarp, Region<kSide>::kThreads / kWarp),
                    sizeof(typename Region<kSide>::Memory), 3 * Instructions<kSide>(median.window)};
  return Bind(RankMedianKernel<kSide>, block, workspace,
              UploadBatch(batch, Region<kSide>::TileFor(median.window), workspace), median.window,
              KeysOf(batch.settings.input_type), median.ranking);
}

}  // namespace

Prepare* FindRankMedian(const Median& median, const Target& target) {
  const Footprint& window = median.window;
  const bool small = Fits<64>(window, target);
  if (!Fits<128>(window, target)) return small ? PrepareRegions<64> : nullptr;
  // An SM holds only one large region, so nothing hides its barriers.
  const bool cheaper = small && Instructions<64>(window) < 1.5 * Instructions<128>(window);
  return cheaper ? PrepareRegions<64> : PrepareRegions<128>;
}

}  // namespace sluice::cuda
