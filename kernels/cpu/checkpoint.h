#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>

#include "kernels/work.h"

namespace sluice::cpu {

// What a checkpoint throws once its image is cancelled.
struct Cancellation : std::exception {};

// Under a large window even the smallest tile can take minutes. So the code for a tile says what it
// spends, and every few milliseconds of that it can be cancelled or lose its core. For one thread.
class Checkpoint {
 public:
  // Borrows both. `pause` may wait.
  Checkpoint(const Work& work, const std::function<void()>& pause) : work_(work), pause_(pause) {}

  // A step is about a nanosecond: a sample that is moved, or a few multiply-adds in vectors.
  void Spend(std::size_t steps) {
    spent_ += steps;
    if (spent_ >= kStepsBetweenPauses) [[unlikely]] {
      Pass();
    }
  }

  void Pass() {
    spent_ = 0;
    pause_();
    if (work_.cancelled()) throw Cancellation();
  }

  // Makes an empty vector `count` zeros long. The pages of gigabytes take seconds to come.
  template <class Vector>
  void FillWithZeros(Vector& vector, std::size_t count) {
    vector.reserve(count);
    while (vector.size() < count) {
      const std::size_t more = std::min(count - vector.size(), kStepsBetweenPauses);
      vector.resize(vector.size() + more);
      Spend(more);
    }
  }

 private:
  static constexpr std::size_t kStepsBetweenPauses = std::size_t{1} << 21;

  const Work& work_;
  const std::function<void()>& pause_;
  std::size_t spent_ = 0;
};

}  // namespace sluice::cpu
