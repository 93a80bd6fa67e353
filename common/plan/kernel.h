#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "common/plan/geometry.h"
#include "sluice/recipe.h"

namespace sluice {

constexpr int kMaxKernelSide = 8191;
// As floats, this many fit in one message at gRPC's default limit.
constexpr std::size_t kMaxDenseTaps = std::size_t{1023} * 1023;

// Throws kBadStep unless `taps` is a full grid of finite numbers within the limits above.
void CheckTaps(const Taps& taps);

// The weights of a correlation: out(y, x) = sum k(i, j) * in(y + i - anchor_y, x + j - anchor_x).
// A rank-one kernel is kept as its two factors as well, or as those alone.
class Kernel {
 public:
  // The anchor starts at floor(size / 2). Finds the factors where the taps are of rank one.
  explicit Kernel(Taps taps);
  Kernel(std::vector<float> row, std::vector<float> column);

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] int anchor_x() const { return anchor_x_; }
  [[nodiscard]] int anchor_y() const { return anchor_y_; }
  [[nodiscard]] std::size_t tap_count() const { return static_cast<std::size_t>(width_) * height_; }
  [[nodiscard]] std::size_t nonzero_taps() const { return nonzero_taps_; }
  // Counted from the output pixel.
  [[nodiscard]] Rect bounds() const { return {-anchor_x_, -anchor_y_, width_, height_}; }
  // How far its furthest side is from the output pixel.
  [[nodiscard]] int Reach() const {
    return std::max({anchor_x_, anchor_y_, width_ - 1 - anchor_x_, height_ - 1 - anchor_y_});
  }
  // The memory that its taps take.
  [[nodiscard]] std::size_t bytes() const {
    return (dense_.size() + row_.size() + column_.size()) * sizeof(float);
  }
  [[nodiscard]] bool IsCentredSquare() const {
    return width_ == height_ && anchor_x_ == width_ / 2 && anchor_y_ == height_ / 2;
  }

  // k(i, j) = column[i] * row[j]. Both are empty unless the kernel is separable.
  [[nodiscard]] bool separable() const { return !row_.empty(); }
  [[nodiscard]] std::span<const float> row() const { return row_; }
  [[nodiscard]] std::span<const float> column() const { return column_; }
  // The factors as kernels of their own, each with its part of the anchor.
  [[nodiscard]] Kernel RowFactor() const;
  [[nodiscard]] Kernel ColumnFactor() const;

  // With its rows and columns exchanged. It is made once, so the kernel must not change afterwards.
  [[nodiscard]] std::shared_ptr<const Kernel> Transposed() const;

  // Every tap, row after row.
  [[nodiscard]] std::vector<float> Dense() const;
  [[nodiscard]] double Sum() const { return sum_; }
  [[nodiscard]] double AbsoluteSum() const { return absolute_sum_; }
  // Whether it mixes several samples, and none with a negative weight.
  [[nodiscard]] bool Averages() const;

  void SetAnchor(int x, int y);
  // Turns the taps and the anchor by 180 degrees, which makes the correlation a convolution.
  void Flip();
  // Divides the taps by their sum.
  void Normalize();

  bool operator==(const Kernel&) const = default;

 private:
  // No part of a kernel's value: a copy starts without it.
  struct Cached {
    Cached() = default;
    Cached(const Cached& /*other*/) {}
    Cached& operator=(const Cached&) = delete;
    bool operator==(const Cached& /*other*/) const { return true; }

    std::once_flag made;
    std::shared_ptr<const Kernel> kernel;
  };

  void FindFactors();
  void AddUp();

  int width_;
  int height_;
  int anchor_x_;
  int anchor_y_;
  std::vector<float> dense_;
  std::vector<float> row_;
  std::vector<float> column_;
  double sum_ = 0;  // Kept, as every plan asks for them.
  double absolute_sum_ = 0;
  std::size_t nonzero_taps_ = 0;
  mutable Cached transposed_;
};

}  // namespace sluice
