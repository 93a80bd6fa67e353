#pragma once

#include "sluice/recipe.h"

namespace sluice {

constexpr int kOutside = -1;

// The position in [0, size) whose value stands at `index`, which may be any distance outside; or
// kOutside where that is the border's constant. For host and device code.
constexpr int BorderIndex(int index, int size, Border border) {
  if (index >= 0 && index < size) return index;
  if (border == Border::kConstant) return kOutside;
  if (border == Border::kReplicate || size == 1) return index < 0 ? 0 : size - 1;

  int period = size;
  if (border == Border::kReflect) period = 2 * size;
  if (border == Border::kMirror) period = 2 * size - 2;
  // Division is slow, and only a kernel that is larger than the image needs it.
  if (index < -period || index >= 2 * period) index %= period;
  if (index < 0) index += period;
  if (index >= period) index -= period;
  if (index < size) return index;
  return period - index - (border == Border::kReflect ? 1 : 0);
}

}  // namespace sluice
