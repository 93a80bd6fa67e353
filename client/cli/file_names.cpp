#include "client/cli/file_names.h"

#include <map>
#include <string>

#include "common/base/names.h"
#include "common/base/text.h"

namespace sluice::cli {

std::optional<Format> FormatOfExtension(const std::filesystem::path& path) {
  static const std::map<std::string, Format> formats{
      {".jpg", Format::kJpeg},  {".jpeg", Format::kJpeg}, {".jpe", Format::kJpeg},
      {".jfif", Format::kJpeg}, {".png", Format::kPng},   {".tif", Format::kTiff},
      {".tiff", Format::kTiff}, {".webp", Format::kWebp}, {".bmp", Format::kBmp},
      {".pnm", Format::kPnm},   {".pbm", Format::kPnm},   {".pgm", Format::kPnm},
      {".ppm", Format::kPnm},   {".pfm", Format::kPnm},   {".fits", Format::kFits},
      {".fit", Format::kFits},  {".fts", Format::kFits},  {".npy", Format::kNpy}};
  const auto found = formats.find(Lower(path.extension().native()));
  return found == formats.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> ForeignKindOf(const std::filesystem::path& path) {
  constexpr const char* kRaw = "camera raw";
  static const std::map<std::string, std::string> kinds{
      {".avif", "AVIF"},     {".exr", "OpenEXR"}, {".gif", "GIF"},       {".heic", "HEIC"},
      {".heif", "HEIC"},     {".hif", "HEIC"},    {".jp2", "JPEG 2000"}, {".jxl", "JPEG XL"},
      {".psd", "Photoshop"}, {".tga", "TGA"},     {".arw", kRaw},        {".cr2", kRaw},
      {".cr3", kRaw},        {".crw", kRaw},      {".dng", kRaw},        {".nef", kRaw},
      {".orf", kRaw},        {".pef", kRaw},      {".raf", kRaw},        {".rw2", kRaw},
      {".rwl", kRaw},        {".x3f", kRaw}};
  const auto found = kinds.find(Lower(path.extension().native()));
  return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

std::filesystem::path ResultName(std::filesystem::path input, std::optional<Format> format,
                                 std::optional<SampleType> type) {
  const std::optional<Format> named = FormatOfExtension(input);
  const bool pfm = format == Format::kPnm && type == SampleType::kF32;
  const bool named_pfm = Lower(input.extension().native()) == ".pfm";
  if (!format || (named == format && (!type || named_pfm == pfm))) return input;
  if (named) input.replace_extension();
  input += pfm ? ".pfm" : "." + Name(*format);
  return input;
}

}  // namespace sluice::cli
