#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "sluice/report.h"

// A world file places an image on a map by six numbers, one on each line.
namespace sluice::cli {

// The text for a result that lies so in its input. Nothing where `text` is no world file.
std::optional<std::string> MovedWorldFile(std::string_view text, const Placement& placement);

// `.tfw` for `a.tif`: the first and last letters of its extension, and a w.
std::string WorldFileExtensionFor(const std::filesystem::path& image);

}  // namespace sluice::cli
