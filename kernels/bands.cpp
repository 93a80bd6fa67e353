#include "kernels/bands.h"

#include <algorithm>
#include <cstdint>

namespace sluice {
namespace {

// The first upload and the last download overlap with nothing; with this many they hardly count.
constexpr std::size_t kMostBands = 16;
constexpr std::size_t kLeastRowsForAnExtraRow = 4;

}  // namespace

std::vector<Band> SplitIntoBands(const Plan& plan, const Shape& input, std::size_t band_bytes) {
  const Band whole{.last = input.height, .bottom = input.height};
  if (plan.resizes()) return {whole};
  int above = 0;
  int below = 0;
  for (const Pass& pass : plan.passes) {
    if (pass.sampling().border == Border::kWrap) return {whole};
    const int rows = pass.Window().height;
    const int anchor = pass.kernel() != nullptr ? pass.kernel()->anchor_y() : rows / 2;
    above += anchor;
    below += rows - 1 - anchor;
  }
  const std::size_t least_rows = kLeastRowsForAnExtraRow * (above + below + kBandRowMultiple);
  const auto count = static_cast<std::int64_t>(
      std::min({input.bytes() / band_bytes, input.height / least_rows, kMostBands}));
  if (count < 2) return {whole};

  std::vector<Band> bands;
  for (std::int64_t index = 0; index < count; ++index) {
    const auto first = static_cast<int>(input.height * index / count);
    const auto last = static_cast<int>(input.height * (index + 1) / count);
    bands.push_back({.top = std::max(0, first - above) / kBandRowMultiple * kBandRowMultiple,
                     .first = first,
                     .last = last,
                     .bottom = std::min(input.height, last + below)});
  }
  return bands;
}

}  // namespace sluice
