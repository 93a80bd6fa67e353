#include "client/cli/filter/also_text.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstdlib>
#include <format>

#include "client/cli/file_names.h"
#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSeparators = "; \t\r\n";

// A folder's name may have a colon, as in a time of day, so one before a space comes first.
std::size_t EndOfFolder(std::string_view text) {
  for (std::size_t at = text.find(':'); at != kNowhere; at = text.find(':', at + 1)) {
    if (at + 1 == text.size() || absl::ascii_isspace(text[at + 1])) return at;
  }
  return text.find(':');
}

// A shell leaves a tilde in quotes as it is.
std::filesystem::path WithHome(std::string_view folder) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || (folder != "~" && !folder.starts_with("~/"))) return folder;
  return home + std::string(folder.substr(1));
}

std::size_t StartOfFlags(std::string_view text) {
  for (std::size_t at = text.find("--"); at != kNowhere; at = text.find("--", at + 1)) {
    if (at == 0 || kSeparators.find(text[at - 1]) != kNowhere) return at;
  }
  return text.size();
}

std::string_view WithoutSeparators(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
  return text.substr(0, text.find_last_not_of(kSeparators) + 1);
}

// A step begins with a letter. Anything else after a semicolon is the next row of its taps.
std::vector<std::string> StepsIn(std::string_view text) {
  std::vector<std::string> steps;
  for (const std::string_view part : Split(text, ';')) {
    const std::string_view bare = Trim(part);
    if (bare.empty()) continue;
    if (steps.empty() || absl::ascii_isalpha(bare.front())) {
      steps.emplace_back(bare);
    } else {
      steps.back() += std::format(";{}", part.substr(0, part.find_last_not_of(kSeparators) + 1));
    }
  }
  return steps;
}

}  // namespace

AlsoText SplitAlso(std::string_view text) {
  const std::size_t colon = EndOfFolder(text);
  const std::string_view folder = Trim(text.substr(0, colon));
  if (colon == kNowhere || folder.empty() || folder == kPipeName) {
    throw Error(Reason::kBadOption,
                std::format("--also {} must begin with a folder and a colon, as in --also 'small: "
                            "resize:width=256'",
                            Quoted(text)));
  }
  const std::string_view rest = text.substr(colon + 1);
  const std::size_t flags = StartOfFlags(rest);
  return {WithHome(folder), StepsIn(rest.substr(0, flags)),
          std::string(WithoutSeparators(rest.substr(flags)))};
}

}  // namespace sluice::cli
