#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/cpu/padded_rows.h"
#include "kernels/cpu/run_reducer.h"

namespace sluice::cpu {

// The sum or the extremum of a rectangle around each sample, at a cost that hardly grows with its
// size. Nothing is subtracted, so a NaN or a huge sample touches only its own windows. The order of
// a sum depends on its place in the image, and not on the tile.
template <class T>
class RectangleReducer {
 public:
  using Load = std::function<void(int row, T* out)>;

  // Borrows `padded`, whose rows `load` reads.
  RectangleReducer(Reduction reduction, const PaddedTile& padded, const Rect& window, Load load)
      : reduction_(reduction),
        padded_(padded),
        width_(window.width),
        load_(std::move(load)),
        count_(RoundUp(padded.samples(), kSlack)),
        columns_(1, count_),
        across_(reduction, window.width, padded.image, count_) {
    const int parts = reduction == Reduction::kSum ? DivideUp(window.height, kLongestRun) : 1;
    for (int i = 0; i < parts; ++i) {
      const int top = window.height * i / parts;
      bands_.emplace_back(top, window.height * (i + 1) / parts - top, count_, checkpoint());
    }
  }

  // Writes row `y` of the tile. The first `y` is 0, and each is one more.
  void operator()(int y, T* out) {
    terms_.clear();
    for (Band& band : bands_) MoveDown(band, y);
    const Prefetch ahead = padded_.RowsFrom(y + bands_.back().top + bands_.back().height);
    const std::size_t count = padded_.samples() - Pixels(width_ - 1);
    if (width_ == 1) return Apply(terms_, count, out, ahead);
    if (terms_.size() == 1) return across_(terms_.front(), count, out, ahead);
    Apply(terms_, count_, columns_[0]);
    across_(columns_[0], count, out, ahead);
  }

 private:
  static constexpr int kLongestRun = 128;  // Of additions, each of which rounds.
  static constexpr int kRowsJoined = 3;
  static constexpr int kMostTerms = 5;  // Up to this many rows are quicker one by one.

  // Consecutive rows of the window.
  struct Band {
    Band(int first, int rows, std::size_t samples, Checkpoint& checkpoint)
        : top(first), height(rows), ring(rows, samples, checkpoint), prefix(1, samples) {}

    int top;
    int height;
    RowRing<T> ring;
    Rows<T> prefix;
    int joined = 0;  // The rows in `prefix`.
  };

  [[nodiscard]] Checkpoint& checkpoint() const { return padded_.image.checkpoint; }
  [[nodiscard]] std::size_t Pixels(int count) const { return Samples(count, padded_.image.shape); }

  void Apply(std::span<const T* const> rows, std::size_t count, T* out,
             const Prefetch& ahead = {}) {
    checkpoint().Spend(StepsFor(rows.size(), count));
    Reduce(reduction_, rows, count, out, ahead);
  }

  // Van Herk's method: the image is cut into blocks of the band's height, so that a window is the
  // end of one block and the start of the next. The ring holds all the ends, and `prefix` the
  // start.
  void MoveDown(Band& band, int y) {
    const int height = band.height;
    const auto rows =
        band.ring.MoveTo(y, y + height, [&](int row, T* out) { load_(band.top + row, out); });
    if (height <= kMostTerms) {
      terms_.insert(terms_.end(), rows.begin(), rows.end());
      return;
    }
    const int in_next = ((padded_.rect.y + y) % height + height) % height;
    const int in_first = height - in_next;
    if (y == 0 || in_next == 0) {
      for (int i = in_first - 2; i >= 0; --i) Apply(rows.subspan(i, 2), count_, rows[i]);
    }
    terms_.push_back(rows.front());
    // The start grows by kRowsJoined rows at a time, and until then they count one by one.
    const auto start = rows.subspan(in_first);
    if (y == 0 || in_next == 0) band.joined = 0;
    for (; band.joined + kRowsJoined <= in_next; band.joined += kRowsJoined) {
      std::array<const T*, kRowsJoined + 1> parts{band.prefix[0]};
      std::ranges::copy(start.subspan(band.joined, kRowsJoined), parts.begin() + 1);
      Apply(std::span(parts).subspan(band.joined == 0 ? 1 : 0), count_, band.prefix[0]);
    }
    if (band.joined > 0) terms_.push_back(band.prefix[0]);
    terms_.insert(terms_.end(), start.begin() + band.joined, start.end());
  }

  Reduction reduction_;
  const PaddedTile& padded_;
  int width_;
  Load load_;
  std::size_t count_;  // Of a padded row, rounded up so that it can be reduced in place.
  Rows<T> columns_;
  RunReducer<T> across_;
  std::vector<Band> bands_;
  std::vector<const T*> terms_;
};

}  // namespace sluice::cpu
