#pragma once

#include <string>

#include "sluice/recipe.h"

namespace sluice::cli {

// The taps or the window that a step applies to a grey image, or nothing where it has neither.
// Throws kBadStep.
std::string DescribeTaps(const Step& step);

}  // namespace sluice::cli
