#pragma once

#include <cmath>
#include <optional>

#include "common/formats/typed_samples.h"
#include "sluice/recipe.h"

namespace sluice::wire {

// Sets `nodata` to the nearest float, which plans and older servers use, and `exact_nodata` only
// where that is not the value itself.
inline void SetNodata(double value, Options& options) {
  options.nodata = ToFloat(value);
  const bool held = std::isnan(value) || ToFloat(value) == value;
  options.exact_nodata = held ? std::nullopt : std::optional(value);
}

}  // namespace sluice::wire
