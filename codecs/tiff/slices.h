#pragma once

#include <cmath>
#include <optional>

#include "codecs/metadata/page_change.h"

// Where a volume's slices go when its depth changes. They are counted from 0.
namespace sluice::codecs {

// Whether each slice of the result is one of the input's, or padding, and no blend of several.
inline bool KeepsSlicesApart(const ImageChange& change) {
  const LinearMap& z = change.coordinates.z;
  return !change.depth.projected && z.scale == 1 && z.offset == std::floor(z.offset);
}

// The slice of the result in which the middle of this one lies, if any.
inline std::optional<int> SliceInResult(const ImageChange& change, double slice) {
  if (change.depth.projected) return 0;
  const double place = std::floor(ToResult(change.coordinates.z, slice + 0.5));
  return place >= 0 && place < change.depth.to ? std::optional(static_cast<int>(place))
                                               : std::nullopt;
}

// Also where the only slice of a volume was projected, which takes its axis away.
inline bool ChangesDepth(const ImageChange& change) {
  return change.moves_slices() || change.depth.projected;
}

}  // namespace sluice::codecs
