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

std::filesystem::path ResultName(std::filesystem::path input, std::optional<Format> format,
                                 std::optional<SampleType> type) {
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

}  // namespace sluice::cli
