#include "kernels/cpu/linear/direct_taps.h"

#include <algorithm>

namespace sluice::cpu {
namespace {

// A run's loads are shared less, and each run has its own addresses.
double SparseCost(const Kernel& kernel) {
  return 1.2 * static_cast<double>(kernel.nonzero_taps()) + 1.5 * kernel.width();
}

bool IsSparse(const Kernel& kernel) {
  return !kernel.separable() && SparseCost(kernel) < static_cast<double>(kernel.tap_count());
}

}  // namespace

double DirectCost(const Kernel& kernel) {
  return IsSparse(kernel) ? SparseCost(kernel) : static_cast<double>(kernel.tap_count());
}

DirectTaps::DirectTaps(const Kernel& kernel) {
  if (TakesTwoPasses(kernel)) {
    columns.assign(kernel.column().begin(), kernel.column().end());
    return;
  }
  const std::vector<float> rows = kernel.Dense();
  columns.reserve(rows.size());
  for (int x = 0; x < kernel.width(); ++x) {
    for (std::size_t i = x; i < rows.size(); i += kernel.width()) columns.push_back(rows[i]);
  }
  if (!IsSparse(kernel)) return;
  for (int x = 0; x < kernel.width(); ++x) {
    const float* column = &columns[static_cast<std::size_t>(x) * kernel.height()];
    for (int y = 0; y < kernel.height(); ++y) {
      if (column[y] == 0) continue;
      if (y == 0 || column[y - 1] == 0 || runs.back().height == TapRun::kTallest) {
        runs.push_back({x, y, 0, column});
      }
      ++runs.back().height;
    }
  }
  std::ranges::stable_sort(runs, {}, &TapRun::height);
}

}  // namespace sluice::cpu
