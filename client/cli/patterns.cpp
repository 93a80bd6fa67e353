#include "client/cli/patterns.h"

#include <absl/strings/str_replace.h>
#include <fnmatch.h>

#include <algorithm>

#include "client/cli/fs.h"

namespace sluice::cli {

bool MatchesPattern(std::string pattern, const fs::path& path, const fs::path& relative) {
  while (pattern.size() > 1 && pattern.ends_with('/')) pattern.pop_back();
  const auto matches = [](const std::string& glob, const fs::path& text) {
    return fnmatch(glob.c_str(), text.c_str(), FNM_CASEFOLD | FNM_LEADING_DIR) == 0;
  };
  if (pattern.find('/') == std::string::npos) {
    return std::ranges::any_of(relative,
                               [&](const fs::path& name) { return matches(pattern, name); });
  }
  if (pattern.starts_with("./")) pattern.erase(0, 2);
  // A star crosses folders here, so `**/` only adds the case of no folder at all.
  const std::string flat = absl::StrReplaceAll(pattern, {{"**/", ""}});
  return matches(pattern, relative) || matches(flat, relative) ||
         (!pattern.starts_with('*') && matches(pattern, path.lexically_normal()));
}

bool Patterns::Excludes(const fs::path& path, const fs::path& relative) const {
  return std::ranges::any_of(
      exclude, [&](const std::string& it) { return MatchesPattern(it, path, relative); });
}

bool Patterns::Takes(const fs::path& path, const fs::path& relative) const {
  const auto matches = [&](const std::string& it) { return MatchesPattern(it, path, relative); };
  return (include.empty() || std::ranges::any_of(include, matches)) && !Excludes(path, relative);
}

}  // namespace sluice::cli
