#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "common/plan/border.h"

// Extending a row beyond an image's edge, many pixels at a time.
namespace sluice::cpu {

// Consecutive positions along an axis, whose values stand at first, first + step, and so on.
struct BorderRun {
  int first = 0;  // Or kOutside.
  int step = 0;
  int count = 0;
};

// The run that begins at `position`, with up to `most` positions. It is all inside, or all outside.
constexpr BorderRun RunFrom(int position, int most, int size, Border border) {
  if (position >= 0 && position < size) return {position, 1, std::min(most, size - position)};
  if (position < 0) most = std::min(most, -position);
  const int first = BorderIndex(position, size, border);
  if (most == 1 || size == 1 || border == Border::kConstant || border == Border::kReplicate) {
    return {first, 0, most};
  }
  const int step = BorderIndex(position + 1, size, border) - first;
  if (step == 1) return {first, step, std::min(most, size - first)};
  return {first, -1, step == -1 ? std::min(most, first + 1) : 1};
}

// Copies `count` pixels of `bytes` each. The steps from one to the next are in bytes too.
inline void CopyPixels(const void* from, std::ptrdiff_t from_step, void* to, std::ptrdiff_t to_step,
                       std::size_t count, std::size_t bytes) {
  const auto copy = [&](auto size) {
    for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(count); ++i) {
      std::memcpy(static_cast<std::byte*>(to) + i * to_step,
                  static_cast<const std::byte*>(from) + i * from_step, size);
    }
    return true;
  };
  const auto copy_of = [&]<std::size_t... kSizes>(std::index_sequence<kSizes...>) {
    return ((bytes == kSizes && copy(std::integral_constant<std::size_t, kSizes>())) || ...);
  };
  if (!copy_of(std::index_sequence<1, 2, 3, 4, 6, 8, 12, 16>())) copy(bytes);
}

// Makes the `count` pixels from `x` of a row of `width`. Places `at` are counted from `x`:
// - read(first, pixels, at) brings pixels from the image;
// - repeat(run, at) copies a run of those that it has brought;
// - fill(pixels, at) writes the border's constant.
template <class Read, class Repeat, class Fill>
void PadRow(int x, int count, int width, Border border, const Read& read, const Repeat& repeat,
            const Fill& fill) {
  const int left = std::clamp(x, 0, width);
  const int right = std::clamp(x + count, left, width);
  if (left < right) read(left, right - left, left - x);
  for (int at = x == left ? right - x : 0; at < count;) {
    const BorderRun run = RunFrom(x + at, count - at, width, border);
    const int last = run.first + run.step * (run.count - 1);
    if (run.first == kOutside) {
      fill(run.count, at);
    } else if (std::min(run.first, last) >= left && std::max(run.first, last) < right) {
      repeat(BorderRun{run.first - x, run.step, run.count}, at);
    } else if (run.step == 1) {
      read(run.first, run.count, at);
    } else {
      for (int i = 0; i < run.count; ++i) read(run.first + run.step * i, 1, at + i);
    }
    at += run.count;
    if (at == left - x) at = right - x;
  }
}

}  // namespace sluice::cpu
