#pragma once

#include <filesystem>

#include "sluice/recipe.h"

namespace sluice::cli {

// Reads the file that --icc names. Throws kBadOption.
Profile ReadProfileFile(const std::filesystem::path& path);

}  // namespace sluice::cli
