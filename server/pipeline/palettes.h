#pragma once

#include "codecs/codecs.h"
#include "server/pipeline/recipe_check.h"

namespace sluice::server {

// ProbeOptions::keep_indices for a recipe: whether it filters a page's stored numbers, rather than
// the colours that they stand for.
bool FiltersIndices(const CheckedRecipe& recipe, codecs::PaletteKind kind, bool one_byte);

}  // namespace sluice::server
