#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sluice/recipe.h"

// Kernels as people write them. The functions throw kBadStep where the text is ragged, ambiguous
// or not numbers, and name the place.
namespace sluice {

// The value of `taps=`: rows end at semicolons.
Taps ParseInlineTaps(std::string_view text);

// A text file, a row a line, as an editor, a spreadsheet, NumPy or MATLAB writes it. Where
// taps may be labels, it adds to `warnings`.
Taps ParseTapsFile(std::string_view text, std::vector<std::string>* warnings = nullptr);

}  // namespace sluice
