#pragma once

#include <span>

#include "server/pipeline/limits.h"
#include "server/pipeline/recipe_check.h"
#include "server/pipeline/task.h"

namespace sluice::server {

// Gives a task its encoding, and its planes with their plans and shapes. `pages` are those of its
// file, or its raw pixels. Throws Error for a task that the server cannot do.
void PlanTask(const Limits& limits, const CheckedRecipe& recipe,
              std::span<const codecs::PageInfo> pages, ImageTask& task);

}  // namespace sluice::server
