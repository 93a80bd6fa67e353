#pragma once

#include <filesystem>
#include <optional>

#include "sluice/image.h"

namespace sluice::cli {

// In any letter case.
std::optional<Format> FormatOfExtension(const std::filesystem::path& path);

// `input` with an extension of `format`. One that names no image format is part of the name, so
// that `scan.001` and `scan.002` stay apart.
std::filesystem::path ResultName(std::filesystem::path input, std::optional<Format> format);

}  // namespace sluice::cli
