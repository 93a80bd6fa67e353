// The filters of windows.cu for windows of up to millions of samples. A team shares the window of
// each output, and a tile is a few outputs of one row.

#include <algorithm>

#include "kernels/cuda/device/team.cuh"
#include "kernels/cuda/nonlinear/windows.cuh"

namespace sluice::cuda {
namespace {

constexpr double kSamplesInTile = 1 << 20;
constexpr int kMostTileOutputs = 16;
constexpr int kDigitBits = 8;
constexpr int kDigits = 1 << kDigitBits;
// Instructions: for a sample of the window, and for a team to agree on the result of a pass.
constexpr double kForSample = 100;
constexpr double kForPass = 1e6;

struct TeamWindow {
  int width;
  int height;
  const int* reaches;  // Footprint::Reaches.
  Extent tile;

  // For this thread's share of the window.
  template <class Visit>
  __device__ __forceinline__ void ForEach(Visit visit) const {
    for (unsigned i = ThreadIndex(); i < width * height; i += kTeamThreads) {
      const int dx = static_cast<int>(i % width) - width / 2;
      const int dy = static_cast<int>(i / width) - height / 2;
      if (abs(dx) <= __ldg(reaches + abs(dy))) visit(dx, dy);
    }
  }
};

__device__ void WriteOnce(const DeviceBatch& batch, const Tile& tile, int x, float value) {
  if (ThreadIndex() != 0) return;
  Write(tile.output, batch.output_type, SampleIndex(batch, tile, x, tile.y), value);
}

__global__ void __launch_bounds__(kTeamThreads)
    LargeExtremumKernel(const __grid_constant__ DeviceBatch batch, const TeamWindow window,
                        const bool maximum) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, window.tile);
  const auto keep = [&](float best, float value) { return MoreExtreme(best, value, maximum); };
  for (int x = tile.x; x < tile.right; ++x) {
    float best = Sample(batch, tile, x, tile.y);
    window.ForEach(
        [&](int dx, int dy) { best = keep(best, Sample(batch, tile, x + dx, tile.y + dy)); });
    WriteOnce(batch, tile, x, ReduceInTeam(best, keep));
  }
}

// Finds the key digit by digit, from a histogram of the keys that begin as it does.
template <class ReadKey>
__device__ unsigned KeyWithRank(const TeamWindow& window, int bits, int rank, ReadKey read) {
  __shared__ int counts[kDigits];
  unsigned found = 0;
  for (int shift = bits - kDigitBits; shift >= 0; shift -= kDigitBits) {
    __syncthreads();
    if (ThreadIndex() < kDigits) counts[ThreadIndex()] = 0;
    __syncthreads();
    window.ForEach([&](int dx, int dy) {
      const unsigned digit = (read(dx, dy) ^ found) >> shift;
      if (digit < kDigits) atomicAdd(&counts[digit], 1);
    });
    __syncthreads();
    unsigned digit = 0;
    for (; digit + 1 < kDigits && rank >= counts[digit]; ++digit) rank -= counts[digit];
    found |= digit << shift;
  }
  return found;
}

__global__ void __launch_bounds__(kTeamThreads)
    LargeMedianKernel(const __grid_constant__ DeviceBatch batch, const TeamWindow window,
                      const Keys keys, const Ranking ranking) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, window.tile);
  const int all = window.width * window.height;
  for (int x = tile.x; x < tile.right; ++x) {
    const auto read = [&](int dx, int dy) {
      return keys.Of(Sample(batch, tile, x + dx, tile.y + dy));
    };
    int missing = 0;
    if (keys.bits == 32) {
      window.ForEach([&](int dx, int dy) { missing += read(dx, dy) == Keys::kOfNaN ? 1 : 0; });
      missing = SumInTeam(missing);
    }
    const auto with_rank = [&](int rank) { return KeyWithRank(window, keys.bits, rank, read); };
    WriteOnce(batch, tile, x, MedianOf(keys, all - missing, all, ranking, with_rank));
  }
}

// Sums the differences from the centre, which are small where their weight is not.
template <int kChannels>
__device__ void SmoothInTeam(const DeviceBatch& batch, const Tile& tile, const TeamWindow& window,
                             const Falloff& falloff, bool skips_nan, int x) {
  const auto channel = [&](int c) {
    Tile other = tile;
    other.channel += c;
    return other;
  };
  float centre[kChannels];
  KahanSum sums[kChannels + 1];
  for (int c = 0; c < kChannels; ++c) centre[c] = Sample(batch, channel(c), x, tile.y);
  window.ForEach([&](int dx, int dy) {
    float differences[kChannels];
    float distance = 0;
#pragma unroll
    for (int c = 0; c < kChannels; ++c) {
      differences[c] = Sample(batch, channel(c), x + dx, tile.y + dy) - centre[c];
      distance += fabsf(differences[c]);
    }
    if (skips_nan && isnan(distance)) return;
    distance *= falloff.color;
    const float across = static_cast<float>(dx) * falloff.space;
    const float down = static_cast<float>(dy) * falloff.space;
    const float weight = PowerOfTwo(-fmaf(distance, distance, fmaf(across, across, down * down)));
    for (int c = 0; c < kChannels; ++c) sums[c].Add(weight * differences[c]);
    sums[kChannels].Add(weight);
  });
  const float weights = SumInTeam(sums[kChannels].total);
#pragma unroll
  for (int c = 0; c < kChannels; ++c) {
    WriteOnce(batch, channel(c), x, centre[c] + SumInTeam(sums[c].total) / weights);
  }
}

__global__ void __launch_bounds__(kTeamThreads)
    LargeBilateralKernel(const __grid_constant__ DeviceBatch batch, const TeamWindow window,
                         const Falloff falloff, const bool skips_nan) {
  const bool joint = Bilateral::IsJoint(ChannelIndex(batch), batch.channels, skips_nan);
  if (!HasTile(batch) || (joint && ChannelIndex(batch) > 0)) return;
  const Tile tile = FindTile(batch, window.tile);
  for (int x = tile.x; x < tile.right; ++x) {
    joint ? SmoothInTeam<3>(batch, tile, window, falloff, skips_nan, x)
          : SmoothInTeam<1>(batch, tile, window, falloff, skips_nan, x);
  }
}

template <class... Parameters, class... Arguments>
Launch BindTeams(void (*kernel)(DeviceBatch, TeamWindow, Parameters...), const PassBatch& batch,
                 const Footprint& footprint, int passes, Workspace& workspace,
                 const Arguments&... arguments) {
  const double area = footprint.bounds().area();
  const auto outputs =
      static_cast<int>(std::clamp<double>(kSamplesInTile / (area * passes), 1, kMostTileOutputs));
  const TeamWindow window{
      footprint.width, footprint.height, workspace.Upload(footprint.Reaches()), {outputs, 1}};
  return Bind(kernel, {kTeam, 0, passes * (kForPass + kForSample * area)}, workspace,
              UploadBatch(batch, window.tile, workspace), window, arguments...);
}

}  // namespace

Launch PrepareLargeExtremum(const Extremum& extremum, const PassBatch& batch,
                            Workspace& workspace) {
  return BindTeams(LargeExtremumKernel, batch, extremum.window, 1, workspace, extremum.maximum);
}

Launch PrepareLargeMedian(const Median& median, const PassBatch& batch, Workspace& workspace) {
  const Keys keys = KeysOf(batch.settings.input_type);
  const int passes = keys.bits / kDigitBits * (median.ranking.skips_nan ? 2 : 1) + keys.bits / 32;
  return BindTeams(LargeMedianKernel, batch, median.window, passes, workspace, keys,
                   median.ranking);
}

Launch PrepareLargeBilateral(const Bilateral& bilateral, const PassBatch& batch,
                             Workspace& workspace) {
  return BindTeams(LargeBilateralKernel, batch, bilateral.window, 1, workspace,
                   FalloffOf(bilateral), bilateral.skips_nan);
}

}  // namespace sluice::cuda
