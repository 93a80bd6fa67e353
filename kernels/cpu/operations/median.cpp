#include "kernels/cpu/operations/median.h"

#include <algorithm>

#include "kernels/cpu/nonlinear/medians.h"
#include "kernels/cpu/simd.h"

namespace sluice::cpu {
namespace {

enum class MedianMethod { kNetwork, kHistograms, kRanks };

// The limits are where the times cross on a Zen 3. Wider vectors speed up only the networks.
MedianMethod MethodFor(const Median& median, SampleType type) {
  const Footprint& window = median.window;
  const bool counts = type == SampleType::kU8 && FitsHistograms(window);
  const int area_for_a_lane = counts ? 16 : (type == SampleType::kF32 ? 29 : 37);
  if (median.ranking.percent == Ranking::kMedian &&
      std::max(window.width, window.height) <= kLongestNetworkSide &&
      window.width * window.height <= area_for_a_lane * FloatLanes()) {
    return MedianMethod::kNetwork;
  }
  return counts ? MedianMethod::kHistograms : MedianMethod::kRanks;
}

}  // namespace

Tiling TilingOf(const Median& median, const Shape& output) {
  const MedianMethod method = MethodFor(median, output.type);
  if (method == MedianMethod::kNetwork) return NetworkTiling(median, output);
  return method == MedianMethod::kRanks ? RankTiling(median, output)
                                        : HistogramTiling(median, output);
}

TileWriter PrepareTiles(const Median& median, const PassSetup& setup) {
  const MedianMethod method = MethodFor(median, setup.output.type);
  if (method == MedianMethod::kNetwork) return MediansByNetwork(median, setup.output.type);
  return std::bind_front(
      method == MedianMethod::kRanks ? WriteMediansByRanks : WriteMediansByHistograms,
      std::cref(median));
}

}  // namespace sluice::cpu
