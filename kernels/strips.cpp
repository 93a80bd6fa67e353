#include "kernels/strips.h"

#include <algorithm>
#include <cstdint>

#include "common/plan/sized_plan.h"

namespace sluice {
namespace {

// The first upload and the last download overlap with nothing; with this many they hardly count.
constexpr std::size_t kMostStrips = 16;

}  // namespace

std::vector<RowStrip> SplitIntoStrips(const Plan& plan, const Shape& input,
                                      std::size_t strip_bytes) {
  const RowStrip whole{.last = input.height, .bottom = input.height};
  if (plan.volume || !plan.IgnoresPosition() || input.bytes() / strip_bytes < 2) return {whole};
  const SizedPlan sized(plan, input);
  const auto rows_for = [&](int first, int count) {
    return sized.InputRect({0, first, input.width, count}).Along(Axis::kY);
  };
  // A border may bring rows from afar to those at the edges.
  int halo = 0;
  for (const int row : {0, input.height / 2, input.height - 1}) {
    halo = std::max(halo, rows_for(row, 1).count - 1);
  }
  const std::size_t least_rows = kStripRowsForEachSharedRow * (halo + kStripRowMultiple);
  const auto count = static_cast<std::int64_t>(
      std::min({input.bytes() / strip_bytes, input.height / least_rows, kMostStrips}));
  if (count < 2) return {whole};

  std::vector<RowStrip> strips;
  for (std::int64_t index = 0; index < count; ++index) {
    const auto first = static_cast<int>(input.height * index / count);
    const auto last = static_cast<int>(input.height * (index + 1) / count);
    const Interval read = rows_for(first, last - first);
    strips.push_back({.top = read.first / kStripRowMultiple * kStripRowMultiple,
                      .first = first,
                      .last = last,
                      .bottom = read.end()});
  }
  return strips;
}

}  // namespace sluice
