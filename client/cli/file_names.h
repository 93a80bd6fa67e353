#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "sluice/image.h"

namespace sluice::cli {

// As an input or as -o, it is the standard input or output.
inline const std::filesystem::path kPipeName = "-";

// In any letter case.
std::optional<Format> FormatOfExtension(const std::filesystem::path& path);

// "HEIC" or "camera raw", where the extension is that of a picture which Sluice neither reads nor
// writes.
std::optional<std::string> ForeignKindOf(const std::filesystem::path& path);

// `input` with an extension of `format`. One that names no image format is part of the name, so
// that `scan.001` and `scan.002` stay apart. PNM with f32 samples is `.pfm`.
std::filesystem::path ResultName(std::filesystem::path input, std::optional<Format> format,
                                 std::optional<SampleType> type = std::nullopt);

}  // namespace sluice::cli
