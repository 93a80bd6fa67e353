#pragma once

#include <string>
#include <vector>

#include "client/cli/filter/settings.h"

// What -o and --format mean together.
namespace sluice::cli {

// The names that SetFormat takes, without their other spellings.
std::vector<std::string> FormatChoices();

// As Parse<Format>. A format's `f32_name`, such as `pfm`, also asks for f32 samples, so set the
// sample type first.
void SetFormat(const std::string& name, Recipe& recipe);

// Sets the outputs' targets, and the format where -o is a file. Throws kBadOption.
void ChooseTarget(FilterCommand& command);

}  // namespace sluice::cli
