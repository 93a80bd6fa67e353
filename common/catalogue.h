#pragma once

#include <optional>

#include "common/kernel.h"
#include "sluice/info.h"
#include "sluice/recipe.h"

namespace sluice {

// result = (kernel * input) * gain + input * input_gain + offset
struct LinearFilter {
  Kernel kernel;
  double gain = 1;
  double input_gain = 0;
  double offset = 0;
  std::optional<Border> border;  // Unset: the chain's.
};

CatalogueInfo DescribeCatalogue();

// What `step` does to an image whose samples began as `source`. Throws kBadStep.
LinearFilter BuildFilter(const Step& step, SampleType source);

}  // namespace sluice
