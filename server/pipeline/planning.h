#pragma once

#include <span>

#include "server/pipeline/limits.h"
#include "server/pipeline/recipe_check.h"
#include "server/pipeline/task.h"

namespace sluice::server {

// Gives a task its encoding, and its planes with their plans and shapes. `units` are those of its
// file, or its raw pixels. Throws Error for a task that the server cannot do.
void PlanTask(const Limits& limits, const CheckedRecipe& recipe, std::vector<codecs::Volume> units,
              ImageTask& task);

// The same for a block, whose pixels have the shape `raw`.
void PlanBlock(const Limits& limits, const CheckedRecipe& recipe, const Block& block,
               const Shape& raw, ImageTask& task);

}  // namespace sluice::server
