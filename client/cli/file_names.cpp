#include "client/cli/file_names.h"

#include <map>
#include <string>

#include "common/names.h"
#include "common/text.h"

namespace sluice::cli {

std::optional<Format> FormatOfExtension(const std::filesystem::path& path) {
  static const std::map<std::string, Format> formats{
      {".jpg", Format::kJpeg},  {".jpeg", Format::kJpeg}, {".jpe", Format::kJpeg},
      {".jfif", Format::kJpeg}, {".png", Format::kPng},   {".tif", Format::kTiff},
      {".tiff", Format::kTiff}, {".webp", Format::kWebp}, {".bmp", Format::kBmp},
      {".pnm", Format::kPnm},   {".pbm", Format::kPnm},   {".pgm", Format::kPnm},
      {".ppm", Format::kPnm}};
  const auto found = formats.find(Lower(path.extension().native()));
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

std::filesystem::path ResultName(std::filesystem::path input, std::optional<Format> format) {
  const std::optional<Format> named = FormatOfExtension(input);
  if (!format || named == format) return input;
  if (named) input.replace_extension();
  input += "." + Name(*format);
  return input;
}

}  // namespace sluice::cli
