#include "client/cli/file_names.h"

#include <format>
#include <string>

#include "common/base/text.h"

namespace sluice::cli {

const FormatInfo* FormatOfName(const std::filesystem::path& path) {
  return FormatOfExtension(path.extension().native());
}

std::optional<std::string> ForeignKindOf(const std::filesystem::path& path) {
  return std::optional<std::string>(UnreadKindOfExtension(path.extension().native()));
}

std::optional<std::filesystem::path> UnpackedFitsName(const std::filesystem::path& path) {
  const std::string extension = Lower(path.extension().native());
  if (extension != ".gz" && extension != ".fz") return std::nullopt;
  if (FormatOfName(path.stem()) != &InfoOf(Format::kFits)) return std::nullopt;
  return std::filesystem::path(path).replace_extension();
}

std::span<const SideCarKind> SideCarKinds() {
  using enum SideCarKind::Lasts;
  static constexpr SideCarKind kKinds[] = {
      {".tfw", kAsWorldFile},  {".tifw", kAsWorldFile},   {".tiffw", kAsWorldFile},
      {".jgw", kAsWorldFile},  {".jpgw", kAsWorldFile},   {".pgw", kAsWorldFile},
      {".pngw", kAsWorldFile}, {".bpw", kAsWorldFile},    {".gfw", kAsWorldFile},
      {".j2w", kAsWorldFile},  {".wld", kAsWorldFile},    {".prj", kAlways},
      {".rpb", kUntilMoved},   {"_rpc.txt", kUntilMoved}, {".msk", kUntilMoved},
      {".xmp", kUntilMoved},   {".aux.xml", kNever},      {".ovr", kNever},
      {".thm", kNever},        {".companion.ome", kNever}};
  return kKinds;
}

std::optional<std::string_view> SideCarSuffixOf(const std::filesystem::path& path) {
  const std::string name = Lower(path.filename().native());
  for (const auto& [suffix, lasts] : SideCarKinds()) {
    if (name.ends_with(suffix)) return suffix;
  }
  return std::nullopt;
}

std::filesystem::path ResultName(std::filesystem::path input, std::optional<Format> format,
                                 std::optional<SampleType> type) {
  input = UnpackedFitsName(input).value_or(input);
  if (!format) return input;
  const FormatInfo& wanted = InfoOf(*format);
  const FormatInfo* named = FormatOfName(input);
  const std::string_view f32_name = wanted.output->f32_name;
  const bool wants_f32_name = !f32_name.empty() && type == SampleType::kF32;
  const bool has_f32_name = Lower(input.extension().native()) == std::format(".{}", f32_name);
  if (named == &wanted && (!type || has_f32_name == wants_f32_name)) return input;
  if (named != nullptr) input.replace_extension();
  input += std::format(".{}", wants_f32_name ? f32_name : wanted.name);
  return input;
}

std::filesystem::path WithSuffix(std::filesystem::path name, std::string_view suffix) {
  if (suffix.empty()) return name;
  std::filesystem::path stem = name.stem();
  const std::string inner = Lower(stem.extension().native());
  if (inner == ".ome" || (inner == ".tar" && FormatOfName(name) == nullptr)) stem = stem.stem();
  return name.replace_filename(name.filename().string().insert(stem.native().size(), suffix));
}

}  // namespace sluice::cli
