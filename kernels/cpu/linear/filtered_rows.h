#pragma once

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "common/operations/correlation.h"
#include "kernels/cpu/linear/sums.h"
#include "kernels/cpu/window_rows.h"

namespace sluice::cpu {

inline int RingRows(const Kernel& kernel) { return kernel.height() + kRowsAtOnce - 1; }

// The rows under a separable kernel for kRowsAtOnce rows of a tile, filtered across.
class FilteredRows {
 public:
  // Borrows the first two.
  FilteredRows(const Correlation& correlation, const PaddedTile& padded, const Rect& tile)
      : kernel_(*correlation.kernel),
        padded_(padded),
        count_(Samples(tile.width, padded.image.shape)),
        ring_(RingRows(kernel_), count_, padded.image.checkpoint),
        floats_(padded, tile, 1),
        words_(PairsBytes(correlation, padded.image.shape.type) ? padded.samples() + kSlack : 0),
        latest_(padded.image.shape.height < kernel_.height() ? padded.image.shape.height + 1 : 0) {}

  // As that of WindowRows.
  template <class Work>
  void MoveTo(int first, int end, const Work& work) {
    work(ring_.MoveTo(first, end, [this](int row, float* out) { Fill(row, out); }), 0, count_);
  }

 private:
  struct Filtered {
    int row = 0;
    const float* samples = nullptr;
  };

  static bool PairsBytes(const Correlation& correlation, SampleType type) {
    const std::span<const float> taps = correlation.kernel->row();
    return type == SampleType::kU8 && LoadsExactly(correlation.sampling, type) &&
           taps.size() % 2 == 1 && std::ssize(taps) < 2 * kLongestSum &&
           std::ranges::equal(taps, std::views::reverse(taps));
  }

  void Fill(int row, float* out) {
    if (latest_.empty()) return FilterAcross(row, out);
    // Under a kernel that is taller than the image, the border repeats the same few rows.
    const Shape& shape = padded_.image.shape;
    Filtered& latest =
        latest_[1 + BorderIndex(padded_.rect.y + row, shape.height, padded_.sampling.border)];
    if (latest.samples != nullptr && row - latest.row < RingRows(kernel_)) {
      padded_.image.checkpoint.Spend(StepsFor(1, count_));
      std::copy_n(latest.samples, count_, out);
    } else {
      FilterAcross(row, out);
    }
    latest = {row, out};
  }

  void FilterAcross(int row, float* out) {
    const Rect& rect = padded_.rect;
    const std::size_t stride = padded_.image.shape.channels;
    padded_.image.checkpoint.Spend(StepsFor(kernel_.width(), count_));
    if (!words_.empty()) {
      LoadWords(padded_.image, padded_.sampling, rect.x, rect.y + row, rect.width, words_.data());
      return SumAlongSymmetric(words_.data(), kernel_.row(), stride, count_, out,
                               padded_.RowsFrom(row + 2));
    }
    floats_.MoveTo(row, row + 1,
                   [&](std::span<const float* const> rows, std::size_t at, std::size_t count) {
                     Prefetch ahead = padded_.RowsFrom(row + 2, 1, at);
                     SumInParts({0, 0, kernel_.width(), 1}, kLongestSum, 1, count, {out + at},
                                [&](const Rect& part, const Sums& sums) {
                                  SumAlong(rows[0] + part.x * stride,
                                           kernel_.row().subspan(part.x, part.width), stride, count,
                                           sums[0], std::exchange(ahead, {}));
                                });
                   });
  }

  const Kernel& kernel_;
  const PaddedTile& padded_;
  std::size_t count_;
  RowRing<float> ring_;
  WindowRows<float> floats_;
  std::vector<std::uint16_t> words_;
  std::vector<Filtered> latest_;  // For the border's constant, and then each row of the image.
};

}  // namespace sluice::cpu
