// The method of Perreault and Hébert, "Median filtering in constant time" (2007).

#include <algorithm>

#include "kernels/cpu/nonlinear/medians.h"
#include "kernels/cpu/nonlinear/simd_median.h"
#include "kernels/cpu/padded_rows.h"

namespace sluice::cpu {
namespace {

constexpr int kHistogramColumns = 512;  // So that theirs stay in the second cache.
constexpr std::size_t kStepsForColumn = 4;

}  // namespace

Tiling HistogramTiling(const Median& median, const Shape& output) {
  const Footprint& window = median.window;
  const auto bytes = [=](const Rect& tile) {
    const std::size_t columns = tile.width + window.width + kSlack;
    return columns * (output.channels * (tile.height + window.height) + (1 + kBins) * kBins);
  };
  return {LargestTile(output, kHistogramColumns,
                      {std::max(kHistogramColumns, 2 * window.width), 4 * window.height}),
          bytes};
}

// Channel after channel, so that the cache need hold the histograms of only one.
void WriteMediansByHistograms(const Median& median, const Operands& images, const Rect& tile) {
  const auto [width, height, round] = median.window;
  const PaddedTile padded(images.input, median.sampling, median.window.bounds(), tile);
  const auto columns = static_cast<std::size_t>(padded.rect.width);
  Checkpoint& checkpoint = images.input.checkpoint;
  Rows<std::uint8_t> rows(padded.rect.height, padded.samples(), checkpoint);
  for (int y = 0; y < padded.rect.height; ++y) padded.LoadSamples(y, rows[y]);
  for (int channel = 0; channel < images.input.shape.channels; ++channel) {
    Rows<std::uint8_t> counts(1 + kBins, columns * kBins, checkpoint);
    const ColumnHistograms histograms{counts[0], counts.pitch(), columns,
                                      Samples(1, images.input.shape)};
    for (int y = 0; y < padded.rect.height; ++y) {
      checkpoint.Spend(kStepsForColumn * columns);
      MoveHistograms(histograms, rows[y] + channel,
                     y < height ? nullptr : rows[y - height] + channel);
      if (y < height - 1) continue;
      auto* out =
          reinterpret_cast<std::uint8_t*>(images.output.At(tile.x, tile.y + y - height + 1));
      SelectFromHistograms(histograms, width, median.ranking.Upper(width * height), out + channel);
    }
  }
}

}  // namespace sluice::cpu
