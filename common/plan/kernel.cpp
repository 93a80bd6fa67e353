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
  const Rect size{0, 0, taps.width, taps.height, 0, taps.depth};
  const auto refuse = [&](const std::string& why) {
    throw Error(Reason::kBadStep, std::format("a {} kernel {}", SizeText(size), why));
  };
  if (std::min({taps.width, taps.height, taps.depth}) < 1) refuse("is empty");
  if (std::max({taps.width, taps.height, taps.depth}) > kMaxKernelSide ||
      size.area() > kMaxDenseTaps) {
    refuse(std::format("is past the limit of {} taps a side and {} in all", kMaxKernelSide,
                       kMaxDenseTaps));
  }
  const auto count = static_cast<std::size_t>(size.area());
  if (taps.values.size() != count) refuse(std::format("came with {} taps", taps.values.size()));
  if (!std::ranges::all_of(taps.values, [](float tap) { return std::isfinite(tap); })) {
    refuse("has a tap that is not a finite number");
  }
}

Kernel::Kernel(Taps taps)
    : width_(taps.width),
      height_(taps.height),
      depth_(taps.depth),
      anchor_x_(width_ / 2),
      anchor_y_(height_ / 2),
      anchor_z_(depth_ / 2),
      dense_(std::move(taps.values)) {
  FindFactors();
  AddUp();
}

Kernel::Kernel(std::vector<float> row, std::vector<float> column, std::vector<float> pillar)
    : width_(static_cast<int>(row.size())),
      height_(static_cast<int>(column.size())),
      depth_(static_cast<int>(pillar.size())),
      anchor_x_(width_ / 2),
      anchor_y_(height_ / 2),
      anchor_z_(depth_ / 2),
      row_(std::move(row)),
      column_(std::move(column)),
      pillar_(std::move(pillar)) {
  if (depth_ == 1) {
    for (float& tap : column_) tap *= pillar_.front();
    pillar_ = {1};
  }
  AddUp();
}

// A kernel of rank one is the product of the lines through its largest tap. Each tap is held to its
// own size, so that zeros stay zeros.
void Kernel::FindFactors() {
  const auto pivot = std::ranges::max_element(dense_, {}, [](float tap) { return std::abs(tap); });
  const auto line = [&](std::ptrdiff_t step, int count) {
    const auto first = pivot - (pivot - dense_.begin()) / step % count * step;
    std::vector<float> taps(count);
    for (int i = 0; i < count && *pivot != 0; ++i) taps[i] = first[i * step];
    return taps;
  };
  std::vector<float> row = line(1, width_);
  std::vector<float> column = line(width_, height_);
  std::vector<float> pillar = line(std::ptrdiff_t{width_} * height_, depth_);
  for (float& tap : column) tap = *pivot == 0 ? 0 : tap / *pivot;
  for (float& tap : pillar) tap = *pivot == 0 ? 1 : tap / *pivot;
  auto tap = dense_.begin();
  for (const double deep : pillar) {
    for (const double down : column) {
      for (const double across : row) {
        if (std::abs(*tap - deep * down * across) > kFactorTolerance * std::abs(*tap)) return;
        ++tap;
      }
    }
  }
  row_ = std::move(row);
  column_ = std::move(column);
  pillar_ = std::move(pillar);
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
  return memo_.Get({"transposed"}, [this] {
    auto turned = std::make_shared<Kernel>(*this);
    std::swap(turned->width_, turned->height_);
    std::swap(turned->anchor_x_, turned->anchor_y_);
    std::swap(turned->row_, turned->column_);
    for (std::size_t i = 0; i < dense_.size(); ++i) {
      turned->dense_[i % width_ * height_ + i / width_] = dense_[i];
    }
    return turned;
  });
}

std::shared_ptr<const Kernel> Kernel::SliceFactor() const {
  return memo_.Get({"slice factor"}, [this] {
    auto factor = std::make_shared<Kernel>(row_, column_);
    factor->SetAnchor(anchor_x_, anchor_y_);
    return factor;
  });
}

std::shared_ptr<const Kernel> Kernel::DepthFactor() const {
  return memo_.Get({"depth factor"}, [this] {
    auto factor = std::make_shared<Kernel>(std::vector{1.0F}, pillar_);
    factor->SetAnchor(0, anchor_z_);
    return factor;
  });
}

Kernel Kernel::Slice(int z) const {
  const std::ptrdiff_t count = std::ptrdiff_t{width_} * height_;
  const auto first = dense_.begin() + z * count;
  Kernel slice(Taps{width_, height_, {first, first + count}});
  slice.SetAnchor(anchor_x_, anchor_y_);
  return slice;
}

std::vector<float> Kernel::Dense() const {
  if (!dense_.empty()) return dense_;
  std::vector<float> dense;
  dense.reserve(tap_count());
  for (const float deep : pillar_) {
    for (const float down : column_) {
      for (const float across : row_) dense.push_back(deep * down * across);
    }
  }
  return dense;
}

void Kernel::AddUp() {
  const auto over_all = [&](const auto& measure) {
    return dense_.empty() ? measure(row_) * measure(column_) * measure(pillar_) : measure(dense_);
  };
  sum_ = over_all(Total);
  absolute_sum_ = over_all(AbsoluteTotal);
  nonzero_taps_ = over_all(
      [](const std::vector<float>& taps) { return taps.size() - std::ranges::count(taps, 0.0F); });
}

bool Kernel::Averages() const { return tap_count() > 1 && Sum() > 0 && Sum() == AbsoluteSum(); }

void Kernel::SetAnchor(int x, int y, int z) {
  anchor_x_ = x;
  anchor_y_ = y;
  anchor_z_ = z;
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
  std::ranges::reverse(pillar_);
  SetAnchor(width_ - 1 - anchor_x_, height_ - 1 - anchor_y_, depth_ - 1 - anchor_z_);
}

}  // namespace sluice
