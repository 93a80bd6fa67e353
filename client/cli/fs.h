#pragma once

#include <filesystem>

namespace sluice::cli {

namespace fs = std::filesystem;

}  // namespace sluice::cli
