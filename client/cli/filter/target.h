#pragma once

#include <string>

#include "client/cli/filter/settings.h"

// What -o and --format mean together.
namespace sluice::cli {

// As Parse<Format>, and `pfm`, which is PNM with f32 samples. Set the sample type first.
void SetFormat(const std::string& name, Recipe& recipe);

// Sets the command's target, and the format where that is a file. Throws kBadOption.
void ChooseTarget(FilterCommand& command);

}  // namespace sluice::cli
