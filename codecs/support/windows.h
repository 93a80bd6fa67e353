#pragma once

#include <algorithm>
#include <cstring>

#include "common/base/samples.h"
#include "common/plan/geometry.h"
#include "sluice/image.h"

// Rectangles of pixels whose rows may have padding.
namespace sluice::codecs {

// Of two that overlap.
inline Rect SharedRect(const Rect& a, const Rect& b) {
  const int x = std::max(a.x, b.x);
  const int y = std::max(a.y, b.y);
  return {x, y, std::min(a.x + a.width, b.x + b.width) - x,
          std::min(a.y + a.height, b.y + b.height) - y};
}

// `inner`, counted from the corner of `outer`.
inline Rect RectWithin(const Rect& inner, const Rect& outer) {
  return {inner.x - outer.x, inner.y - outer.y, inner.width, inner.height};
}

inline ImageView WindowOf(const ImageView& pixels, const Rect& rect) {
  return {pixels.data + rect.y * pixels.stride() + rect.x * PixelBytes(pixels.shape),
          {rect.width, rect.height, pixels.shape.channels, pixels.shape.type},
          pixels.stride()};
}

inline void CopyRows(ConstImageView from, const ImageView& to) {
  for (int y = 0; y < to.shape.height; ++y)
    std::memcpy(to.data + y * to.stride(), from.data + y * from.stride(), to.shape.row_bytes());
}

}  // namespace sluice::codecs
