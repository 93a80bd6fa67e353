#include "common/plan/geometry.h"

namespace sluice {
namespace {

// The positions in [0, size) whose values stand in `wanted`, which overlaps that range.
Interval ResolveInterval(Interval wanted, int size, Border border) {
  const int before = std::max(0, -wanted.first);
  const int after = std::max(0, wanted.end() - size);
  if (border == Border::kWrap && before + after > 0) return {0, size};
  int first = wanted.first + before;
  int end = wanted.end() - after;
  if (border == Border::kMirror || border == Border::kReflect) {
    const int skipped = border == Border::kMirror ? 1 : 0;  // Mirror does not repeat the edge.
    if (before > 0) end = std::max(end, std::min(size, before + skipped));
    if (after > 0) first = std::min(first, std::max(0, size - after - skipped));
  }
  return {first, end - first};
}

}  // namespace

Rect UnderWindow(const Rect& window, Border border, const Shape& image, const Rect& output) {
  Rect read = output;
  for (const Axis axis : {Axis::kX, Axis::kY}) {
    const Interval written = output.Along(axis);
    const Interval reach = window.Along(axis);
    read = read.With(axis,
                     ResolveInterval({written.first + reach.first, written.count + reach.count - 1},
                                     WholeImage(image).Along(axis).count, border));
  }
  return read;
}

Rect StoredRect(Rect displayed, int orientation, const Shape& stored) {
  Rect rect = displayed;
  if (ExchangesSides(orientation)) {
    rect = rect.With(Axis::kX, displayed.Along(Axis::kY)).With(Axis::kY, displayed.Along(Axis::kX));
  }
  if (StartsAtRight(orientation)) rect.x = stored.width - rect.x - rect.width;
  if (StartsAtBottom(orientation)) rect.y = stored.height - rect.y - rect.height;
  return rect;
}

}  // namespace sluice
