#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/cpu/rows.h"
#include "kernels/cpu/simd_reduce.h"

namespace sluice::cpu {

// The sum or the extremum of each run of pixels along a row, in a few passes. Each pass makes runs
// that are kRadix times as long as those of the one before.
template <class T>
class RunReducer {
 public:
  // For up to `most` results in a row.
  RunReducer(Reduction reduction, int width, const Source& image, std::size_t most)
      : reduction_(reduction),
        checkpoint_(image.checkpoint),
        stride_(image.shape.channels),
        halo_((width - 1) * stride_),
        memory_(Levels(width), most + halo_),
        levels_(1 + Levels(width)) {
    int left = width;  // A sum takes the window's end from the shorter runs.
    int length = 1;
    int level = 0;
    for (; level < Levels(width); ++level, length *= kRadix) {
      levels_[level + 1] = memory_[level];
      while (reduction == Reduction::kSum && left % (length * kRadix) != 0) {
        left -= length;
        places_.emplace_back(level, left * stride_);
      }
    }
    // For an extremum, the last run may overlap the one before.
    for (int at = 0; at < left; at += length)
      places_.emplace_back(level, std::min(at, left - length) * stride_);
    terms_.resize(places_.size());
  }

  // out[x] is of the run that begins at pixels[x].
  void operator()(const T* pixels, std::size_t count, T* out, const Prefetch& ahead = {}) {
    checkpoint_.Spend(StepsFor(terms_.size() + kRadix * levels_.size(), count + halo_));
    levels_.front() = pixels;
    for (std::size_t level = 0, step = stride_; level + 1 < levels_.size();
         ++level, step *= kRadix) {
      std::array<const T*, kRadix> parts{};
      for (std::size_t i = 0; i < kRadix; ++i) parts[i] = levels_[level] + i * step;
      Reduce<T>(reduction_, parts, count + halo_ + stride_ - kRadix * step,
                memory_[static_cast<int>(level)]);
    }
    for (std::size_t i = 0; i < terms_.size(); ++i)
      terms_[i] = levels_[places_[i].first] + places_[i].second;
    Reduce<T>(reduction_, terms_, count, out, ahead);
  }

 private:
  static constexpr int kMostTerms = 6;  // Up to this many are quicker in one pass.
  static constexpr int kRadix = 4;

  static int Levels(int width) { return width <= kMostTerms ? 0 : 1 + Levels(width / kRadix); }

  Reduction reduction_;
  Checkpoint& checkpoint_;
  std::size_t stride_;
  std::size_t halo_;
  Rows<T> memory_;
  std::vector<const T*> levels_;                     // The pixels, and then each length of run.
  std::vector<std::pair<int, std::size_t>> places_;  // Of the last pass's terms: level and offset.
  std::vector<const T*> terms_;
};

}  // namespace sluice::cpu
