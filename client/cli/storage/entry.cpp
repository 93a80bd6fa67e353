#include "client/cli/storage/entry.h"

#include "client/cli/file_names.h"
#include "client/cli/files.h"
#include "client/cli/fs.h"
#include "common/base/text.h"

namespace sluice::cli {

bool HasImageExtension(const fs::path& path) {
  return (FormatOfName(path) != nullptr || UnpackedFitsName(path)) && !IsHidden(path);
}

bool IsImage(const Entry& found) {
  const fs::path& path = found.path;
  switch (found.kind) {
    case Entry::Kind::kNamed:
      return true;
    case Entry::Kind::kFile:
    case Entry::Kind::kLinkToFile:
      return HasImageExtension(path) || (!SideCarSuffixOf(path) && StartsAsImage(path));
    case Entry::Kind::kObject:
      return HasImageExtension(path) ||
             (!path.has_extension() && !IsHidden(path) && found.size > 0);
    default:
      return false;
  }
}

fs::path ResultNameOf(const Entry& found, const Recipe& recipe, std::string_view suffix) {
  if (found.kind == Entry::Kind::kTar) return WithSuffix(found.relative, suffix);
  std::optional<Format> format = recipe.encoding.format;
  const FormatInfo* named = FormatOfName(found.relative);
  const auto real_format = [&] {
    std::error_code ignored;
    return fs::is_regular_file(found.path, ignored) ? FormatOfFile(found.path) : nullptr;
  };
  if (!format && named != nullptr && named->output == nullptr) {
    // A file that is really in a format which is written keeps that format, and so its name.
    const FormatInfo* real = real_format();
    if (real == nullptr || real->output == nullptr)
      format = (real != nullptr ? real : named)->default_output;
  }
  // No result is gzipped, so that of `m31.gz` must not end in `.gz` either.
  if (!format && Lower(found.relative.extension().native()) == ".gz") {
    if (const FormatInfo* real = real_format()) format = real->default_output;
  }
  return WithSuffix(ResultName(found.relative, format, recipe.options.output_type), suffix);
}

}  // namespace sluice::cli
