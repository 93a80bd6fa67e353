#pragma once

#include "common/filters/plan_builder.h"
#include "sluice/info.h"
#include "sluice/recipe.h"

namespace sluice {

CatalogueInfo DescribeCatalogue();

// Appends the passes of `step`. The `last` also writes in the range of the result's type. Throws
// kBadStep.
void AddStep(PlanBuilder& plan, const Step& step, const Options& options, bool last = false);

}  // namespace sluice
