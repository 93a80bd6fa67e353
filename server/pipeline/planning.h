#pragma once

#include <span>

#include "server/pipeline/pipeline.h"
#include "server/pipeline/recipe_check.h"
#include "server/pipeline/task.h"

namespace sluice::server {

// Decides all that can be decided about a task before it has memory: its encoding, its planes with
// their plans and shapes, and its route. `pages` are those of its file, or its raw pixels. Throws
// Error for a task that the server cannot do.
void PlanTask(const Pipeline& pipeline, const CheckedRecipe& recipe,
              std::span<const codecs::PageInfo> pages, ImageTask& task);

}  // namespace sluice::server
