#include "common/plan/geometry.h"

#include <cstdint>
#include <format>

#include "sluice/status.h"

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
  for (const Axis axis : kAxes) {
    if (axis == Axis::kZ && window.depth == 1) continue;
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

std::string SizeText(const Rect& rect) {
  const std::string plane = std::format("{}x{}", rect.width, rect.height);
  return rect.depth == 1 ? plane : std::format("{}x{}", plane, rect.depth);
}

void CheckSides(const Shape& shape) {
  constexpr std::int64_t kMaxSide = 1 << 28;
  constexpr int kMaxChannels = 4096;
  const auto size = [&] {
    return std::format("{}x{}", SizeText(WholeImage(shape)), shape.channels);
  };
  if (std::min({shape.width, shape.height, shape.channels, shape.depth}) < 1) {
    throw Error(Reason::kBadRequest, std::format("an image of {} has no samples", size()));
  }
  const std::int64_t side = std::int64_t{std::max(shape.width, shape.height)} * shape.channels;
  if (side > kMaxSide || shape.channels > kMaxChannels) {
    throw Error(
        Reason::kTooLarge,
        std::format("{} is past the limit of {} samples in a row or a column, and {} channels",
                    size(), kMaxSide, kMaxChannels));
  }
  // Passes take a volume's slices as the rows of one image, or its rows as those of one.
  const std::int64_t longest = std::int64_t{std::max(shape.width, shape.depth)} * shape.height;
  if (shape.depth > 1 && longest > kMaxSide / shape.channels) {
    throw Error(Reason::kTooLarge,
                std::format("a volume of {} is past the limit of {} samples in a slice, or in one "
                            "column of all slices",
                            size(), kMaxSide));
  }
}

}  // namespace sluice
