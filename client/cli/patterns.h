#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sluice::cli {

// What --include and --exclude choose. docs/cli.md says how a pattern matches.
struct Patterns {
  std::vector<std::string> include;
  std::vector<std::string> exclude;

  [[nodiscard]] bool empty() const { return include.empty() && exclude.empty(); }
  // `relative` is the path below its input folder. A folder that is excluded need not be entered.
  [[nodiscard]] bool Excludes(const std::filesystem::path& path,
                              const std::filesystem::path& relative) const;
  [[nodiscard]] bool Takes(const std::filesystem::path& path,
                           const std::filesystem::path& relative) const;
};

bool MatchesPattern(std::string pattern, const std::filesystem::path& path,
                    const std::filesystem::path& relative);

}  // namespace sluice::cli
