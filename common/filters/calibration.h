#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "common/filters/references.h"
#include "common/plan/shared_table.h"

namespace sluice {

// A dark frame and a flat field, as the tables of a Calibrate. A plane is one of a reference's
// pages, or of its channels.
struct Calibration {
  Calibration() = default;
  // At least one is given. Throws kBadStep where they do not fit each other.
  Calibration(std::optional<ReferenceImage> dark_frame, std::optional<ReferenceImage> flat_field);

  [[nodiscard]] std::size_t bytes() const {
    return (dark ? dark->bytes() : 0) + (gain ? gain->bytes() : 0);
  }

  Shape shape;                              // With the dark frame's type.
  std::shared_ptr<const SharedTable> dark;  // Either may be null.
  std::shared_ptr<const SharedTable> gain;
  int dark_planes = 1;
  int gain_planes = 1;
  // For each plane, the samples that the references cannot correct, and so leave as they are.
  std::vector<std::size_t> unusable;
};

}  // namespace sluice
