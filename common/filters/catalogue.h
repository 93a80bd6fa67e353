#pragma once

#include "common/filters/plan_builder.h"
#include "sluice/info.h"
#include "sluice/recipe.h"

namespace sluice {

CatalogueInfo DescribeCatalogue();

// Appends the passes of `step`. `range` multiplies all that it writes. Throws kBadStep.
void AddStep(PlanBuilder& plan, const Step& step, const Options& options, double range = 1);

}  // namespace sluice
