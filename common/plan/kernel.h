#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "common/base/memo.h"
#include "common/plan/geometry.h"
#include "sluice/recipe.h"

namespace sluice {

constexpr int kMaxKernelSide = 8191;
// As floats, this many fit in one message at gRPC's default limit.
constexpr std::size_t kMaxDenseTaps = std::size_t{1023} * 1023;

// Throws kBadStep unless `taps` is a full grid of finite numbers within the limits above.
void CheckTaps(const Taps& taps);

// The weights of a correlation: out(y, x) = sum k(i, j) * in(y + i - anchor_y, x + j - anchor_x).
// One for a volume has slices too. A rank-one kernel is kept as its factors as well, or as those
// alone.
class Kernel {
 public:
  // The anchor starts at floor(size / 2). Finds the factors where the taps are of rank one.
  explicit Kernel(Taps taps);
  Kernel(std::vector<float> row, std::vector<float> column, std::vector<float> pillar = {1});

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] int anchor_x() const { return anchor_x_; }
  [[nodiscard]] int anchor_y() const { return anchor_y_; }
  [[nodiscard]] int anchor_z() const { return anchor_z_; }
  [[nodiscard]] std::size_t tap_count() const {
    return static_cast<std::size_t>(width_) * height_ * depth_;
  }
  [[nodiscard]] std::size_t nonzero_taps() const { return nonzero_taps_; }
  // Counted from the output pixel.
  [[nodiscard]] Rect bounds() const {
    return {-anchor_x_, -anchor_y_, width_, height_, -anchor_z_, depth_};
  }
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

  // k(z, i, j) = pillar[z] * column[i] * row[j]. All are empty unless the kernel is separable. The
  // pillar of one slice is 1.
  [[nodiscard]] bool separable() const { return !row_.empty(); }
  [[nodiscard]] std::span<const float> row() const { return row_; }
  [[nodiscard]] std::span<const float> column() const { return column_; }
  [[nodiscard]] std::span<const float> pillar() const { return pillar_; }
  // The factors as kernels of their own, each with its part of the anchor.
  [[nodiscard]] Kernel RowFactor() const;
  [[nodiscard]] Kernel ColumnFactor() const;

  // What is made of the taps once, such as their spectra. They must not change afterwards.
  [[nodiscard]] const Memo& memo() const { return memo_; }
  // These are kept there. The first has rows and columns exchanged. The others are the factors of a
  // volume's separable kernel: that within a slice, and the pillar as a column.
  [[nodiscard]] std::shared_ptr<const Kernel> Transposed() const;
  [[nodiscard]] std::shared_ptr<const Kernel> SliceFactor() const;
  [[nodiscard]] std::shared_ptr<const Kernel> DepthFactor() const;
  // One slice of the taps, of a kernel that was made from them.
  [[nodiscard]] Kernel Slice(int z) const;

  // Every tap, row after row.
  [[nodiscard]] std::vector<float> Dense() const;
  [[nodiscard]] double Sum() const { return sum_; }
  [[nodiscard]] double AbsoluteSum() const { return absolute_sum_; }
  // Whether it mixes several samples, and none with a negative weight.
  [[nodiscard]] bool Averages() const;

  void SetAnchor(int x, int y, int z = 0);
  // Turns the taps and the anchor by 180 degrees, which makes the correlation a convolution.
  void Flip();
  // Divides the taps by their sum.
  void Normalize();

  bool operator==(const Kernel&) const = default;

 private:
  void FindFactors();
  void AddUp();

  int width_;
  int height_;
  int depth_;
  int anchor_x_;
  int anchor_y_;
  int anchor_z_;
  std::vector<float> dense_;
  std::vector<float> row_;
  std::vector<float> column_;
  std::vector<float> pillar_;
  double sum_ = 0;  // Kept, as every plan asks for them.
  double absolute_sum_ = 0;
  std::size_t nonzero_taps_ = 0;
  Memo memo_;
};

}  // namespace sluice
