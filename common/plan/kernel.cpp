#include "common/plan/kernel.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <utility>

#include "sluice/status.h"

namespace sluice {
namespace {

// Above the rounding of four floats, and a tenth of the error that a step may have.
constexpr double kFactorTolerance = 1e-6;

double Total(std::span<const float> taps) { return std::accumulate(taps.begin(), taps.end(), 0.0); }

double AbsoluteTotal(std::span<const float> taps) {
  return std::accumulate(taps.begin(), taps.end(), 0.0,
                         [](double sum, float tap) { return sum + std::abs(tap); });
}

}  // namespace

void CheckTaps(const Taps& taps) {
  const auto refuse = [&](const std::string& why) {
    throw Error(Reason::kBadStep, std::format("a {}x{} kernel {}", taps.width, taps.height, why));
  };
  if (taps.width < 1 || taps.height < 1) refuse("is empty");
  const std::size_t count = static_cast<std::size_t>(taps.width) * taps.height;
  if (std::max(taps.width, taps.height) > kMaxKernelSide || count > kMaxDenseTaps) {
    refuse(std::format("is past the limit of {} taps a side and {} in all", kMaxKernelSide,
                       kMaxDenseTaps));
  }
  if (taps.values.size() != count) refuse(std::format("came with {} taps", taps.values.size()));
  if (!std::ranges::all_of(taps.values, [](float tap) { return std::isfinite(tap); })) {
    refuse("has a tap that is not a finite number");
  }
}

Kernel::Kernel(Taps taps)
    : width_(taps.width),
      height_(taps.height),
      anchor_x_(width_ / 2),
      anchor_y_(height_ / 2),
      dense_(std::move(taps.values)) {
  FindFactors();
  AddUp();
}

Kernel::Kernel(std::vector<float> row, std::vector<float> column)
    : width_(static_cast<int>(row.size())),
      height_(static_cast<int>(column.size())),
      anchor_x_(width_ / 2),
      anchor_y_(height_ / 2),
      row_(std::move(row)),
      column_(std::move(column)) {
  AddUp();
}

// A kernel of rank one is the product of the row and the column through its largest tap. Each tap
// is held to its own size, so that zeros stay zeros.
void Kernel::FindFactors() {
  const auto pivot = std::ranges::max_element(dense_, {}, [](float tap) { return std::abs(tap); });
  const auto [pivot_y, pivot_x] = std::div(pivot - dense_.begin(), std::ptrdiff_t{width_});
  const auto pivot_row = dense_.begin() + pivot_y * width_;
  std::vector<float> row(pivot_row, pivot_row + width_);
  std::vector<float> column;
  for (auto taps = dense_.begin(); taps != dense_.end(); taps += width_) {
    const double factor = column.emplace_back(*pivot == 0 ? 0 : taps[pivot_x] / *pivot);
    for (int x = 0; x < width_; ++x) {
      if (std::abs(taps[x] - factor * row[x]) > kFactorTolerance * std::abs(taps[x])) return;
    }
  }
  row_ = std::move(row);
  column_ = std::move(column);
}

Kernel Kernel::RowFactor() const {
  Kernel factor(row_, {1});
  factor.SetAnchor(anchor_x_, 0);
  return factor;
}

Kernel Kernel::ColumnFactor() const {
  Kernel factor({1}, column_);
  factor.SetAnchor(0, anchor_y_);
  return factor;
}

std::shared_ptr<const Kernel> Kernel::Transposed() const {
  std::call_once(transposed_.made, [this] {
    const auto turned = std::make_shared<Kernel>(*this);
    std::swap(turned->width_, turned->height_);
    std::swap(turned->anchor_x_, turned->anchor_y_);
    std::swap(turned->row_, turned->column_);
    for (std::size_t i = 0; i < dense_.size(); ++i) {
      turned->dense_[i % width_ * height_ + i / width_] = dense_[i];
    }
    transposed_.kernel = turned;
  });
  return transposed_.kernel;
}

std::vector<float> Kernel::Dense() const {
  if (!dense_.empty()) return dense_;
  std::vector<float> dense;
  dense.reserve(tap_count());
  for (const float down : column_) {
    for (const float across : row_) dense.push_back(down * across);
  }
  return dense;
}

void Kernel::AddUp() {
  sum_ = dense_.empty() ? Total(row_) * Total(column_) : Total(dense_);
  absolute_sum_ =
      dense_.empty() ? AbsoluteTotal(row_) * AbsoluteTotal(column_) : AbsoluteTotal(dense_);
  const auto nonzero = [](const std::vector<float>& taps) {
    return taps.size() - std::ranges::count(taps, 0.0F);
  };
  nonzero_taps_ = dense_.empty() ? nonzero(row_) * nonzero(column_) : nonzero(dense_);
}

bool Kernel::Averages() const { return tap_count() > 1 && Sum() > 0 && Sum() == AbsoluteSum(); }

void Kernel::SetAnchor(int x, int y) {
  anchor_x_ = x;
  anchor_y_ = y;
}

void Kernel::Normalize() {
  const double sum = Sum();
  for (float& tap : dense_) tap = static_cast<float>(tap / sum);
  for (float& tap : row_) tap = static_cast<float>(tap / sum);
  AddUp();
}

void Kernel::Flip() {
  std::ranges::reverse(dense_);
  std::ranges::reverse(row_);
  std::ranges::reverse(column_);
  SetAnchor(width_ - 1 - anchor_x_, height_ - 1 - anchor_y_);
}

}  // namespace sluice
