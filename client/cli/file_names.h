#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "common/formats/format_info.h"

namespace sluice::cli {

// As an input or as -o, it is the standard input or output.
inline const std::filesystem::path kPipeName = "-";

// The format that the path's extension names, in any letter case, or null.
const FormatInfo* FormatOfName(const std::filesystem::path& path);

// "HEIC" or "camera raw", where the extension is that of a picture which Sluice neither reads nor
// writes.
std::optional<std::string> ForeignKindOf(const std::filesystem::path& path);

// `b.fits` for `b.fits.gz` or `b.fits.fz`, whose result is not compressed. Nothing for other names.
std::optional<std::filesystem::path> UnpackedFitsName(const std::filesystem::path& path);

// How the names of side-cars end: files that only serve the image beside them.
std::span<const std::string_view> SideCarSuffixes();
std::optional<std::string_view> SideCarSuffixOf(const std::filesystem::path& path);

// `input` with an extension of `format`. One that names no image format is part of the name, so
// that `scan.001` and `scan.002` stay apart. f32 samples get the format's `f32_name`, if it has
// one.
std::filesystem::path ResultName(std::filesystem::path input, std::optional<Format> format,
                                 std::optional<SampleType> type = std::nullopt);

}  // namespace sluice::cli
