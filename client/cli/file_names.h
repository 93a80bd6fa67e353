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

inline bool IsHidden(const std::filesystem::path& path) {
  return path.filename().native().starts_with('.');
}

// The format that the path's extension names, in any letter case, or null.
const FormatInfo* FormatOfName(const std::filesystem::path& path);

// "HEIC" or "camera raw", where the extension is that of a picture which Sluice neither reads nor
// writes.
std::optional<std::string> ForeignKindOf(const std::filesystem::path& path);

// `b.fits` for `b.fits.gz` or `b.fits.fz`, whose result is not compressed. Nothing for other names.
std::optional<std::filesystem::path> UnpackedFitsName(const std::filesystem::path& path);

// A file that only serves the image beside it, by how long it stays true of a result.
struct SideCarKind {
  enum class Lasts { kAlways, kAsWorldFile, kUntilMoved, kNever };

  std::string_view suffix;  // How its name ends.
  Lasts lasts;
};

std::span<const SideCarKind> SideCarKinds();
std::optional<std::string_view> SideCarSuffixOf(const std::filesystem::path& path);

// `input` with an extension of `format`. One that names no image format is part of the name, so
// that `scan.001` and `scan.002` stay apart. f32 samples get the format's `f32_name`, if it has
// one.
std::filesystem::path ResultName(std::filesystem::path input, std::optional<Format> format,
                                 std::optional<SampleType> type = std::nullopt);

// `a.jpg` becomes `aSUFFIX.jpg`. The `.ome` of `a.ome.tif` stays beside the extension, where its
// readers look for it, and so does the `.tar` of `a.tar.gz`.
std::filesystem::path WithSuffix(std::filesystem::path name, std::string_view suffix);

}  // namespace sluice::cli
