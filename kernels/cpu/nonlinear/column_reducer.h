#pragma once

#include <algorithm>
#include <vector>

#include "kernels/cpu/border_runs.h"
#include "kernels/cpu/padded_rows.h"

namespace sluice::cpu {

// Makes a few padded rows, each of which holds extrema of the columns under a window. It reads the
// image where it lies, and extends the results beyond its edges, so no sample is copied first.
template <class T>
class ColumnReducer {
 public:
  // `rows` are read at once. Borrows `padded`, whose border's value must be a T.
  ColumnReducer(const PaddedTile& padded, int rows, int results)
      : padded_(padded),
        constant_(padded.sampling.border == Border::kConstant ? padded.samples() : 0, Constant()),
        memory_(results, padded.samples() + kLine, padded.image.checkpoint),
        results_(memory_.Pointers()),
        in_(rows),
        out_(results) {
    // The image's first column starts a cache line, as it mostly does in the image.
    const std::size_t outside = Samples(std::max(0, -padded.rect.x), padded.image.shape);
    for (T*& row : results_) row += RoundUp(outside, kLine) - outside;
  }

  [[nodiscard]] const T* operator[](int result) const { return results_[result]; }

  // For the rows from `top`, of which those past the tile's halo may be any. It calls
  // `reduce(rows, count, results)` for spans of their columns, which may use kSlack.
  template <class Reduce>
  void MoveTo(int top, const Reduce& reduce) {
    const Shape& shape = padded_.image.shape;
    const Rect& rect = padded_.rect;
    const auto read = [&](int first, int pixels, int at) {
      for (int i = 0; i < std::ssize(in_); ++i) {
        const int y = BorderIndex(rect.y + std::min(top + i, rect.height - 1), shape.height,
                                  padded_.sampling.border);
        in_[i] = y == kOutside ? constant_.data()
                               : reinterpret_cast<const T*>(padded_.image.At(first, y));
      }
      const std::size_t count = Samples(pixels, shape);
      padded_.image.checkpoint.Spend(StepsFor(in_.size() + out_.size(), count));
      if (count < kSlack) return ReduceFew(count, Samples(at, shape), reduce);
      for (int i = 0; i < std::ssize(out_); ++i) out_[i] = results_[i] + Samples(at, shape);
      reduce(in_, count, out_);
    };
    const auto repeat = [&](const BorderRun& run, int at) {
      const auto pixel = static_cast<std::ptrdiff_t>(Samples(1, shape) * sizeof(T));
      for (int i = 0; i < std::ssize(out_); ++i) {
        CopyPixels(results_[i] + Samples(run.first, shape), run.step * pixel,
                   results_[i] + Samples(at, shape), pixel, run.count, pixel);
      }
    };
    const auto fill = [&](int pixels, int at) {
      for (int i = 0; i < std::ssize(out_); ++i) {
        std::fill_n(results_[i] + Samples(at, shape), Samples(pixels, shape), Constant());
      }
    };
    PadRow(rect.x, rect.width, shape.width, padded_.sampling.border, read, repeat, fill);
  }

 private:
  static constexpr std::size_t kLine = kCacheLine / sizeof(T);

  [[nodiscard]] T Constant() const {
    return padded_.sampling.border == Border::kConstant
               ? static_cast<T>(padded_.sampling.border_value)
               : T{};
  }

  // Vectors would go past so few, so they are copied.
  template <class Reduce>
  void ReduceFew(std::size_t count, std::size_t at, const Reduce& reduce) {
    few_.resize((in_.size() + out_.size()) * kSlack);
    T* next = few_.data();
    for (const T*& row : in_) {
      std::copy_n(row, count, next);
      row = std::exchange(next, next + kSlack);
    }
    for (T*& row : out_) row = std::exchange(next, next + kSlack);
    reduce(in_, count, out_);
    for (int i = 0; i < std::ssize(out_); ++i) std::copy_n(out_[i], count, results_[i] + at);
  }

  const PaddedTile& padded_;
  std::vector<T> constant_;
  Rows<T> memory_;
  std::vector<T*> results_;
  std::vector<T> few_;
  std::vector<const T*> in_;
  std::vector<T*> out_;
};

}  // namespace sluice::cpu
