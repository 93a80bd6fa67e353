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
  const std::size_t first = text.find(':');
  const bool ends_scheme = first != kNowhere && text.substr(first).starts_with("://");
  return ends_scheme ? text.find(':', first + 1) : first;
}

// A shell leaves a tilde in quotes as it is.
std::filesystem::path WithHome(std::string_view folder) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || (folder != "~" && !folder.starts_with("~/"))) return folder;
  return home + std::string(folder.substr(1));
}

bool BeginsWord(std::string_view text, std::size_t at) {
  return at == 0 || kSeparators.find(text[at - 1]) != kNowhere;
}

// The length of the -f or --filter that `text` begins with, or 0.
std::size_t StepFlagLength(std::string_view text) {
  if (text.starts_with("--filter=")) return text.find('=') + 1;
  const std::string_view word = text.substr(0, text.find_first_of(kSeparators));
  return word == "-f" || word == "--filter" ? word.size() : 0;
}

std::string_view WithoutSeparators(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSeparators), text.size()));
  return text.substr(0, text.find_last_not_of(kSeparators) + 1);
}

std::string_view WithoutQuotes(std::string_view text) {
  const bool quoted = text.size() > 1 && text.front() == text.back() &&
                      (text.front() == '"' || text.front() == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// A step begins with a letter. Anything else after a semicolon is the next row of its taps.
void AddSteps(std::string_view text, std::vector<std::string>& steps) {
  text = WithoutQuotes(WithoutSeparators(text));
  const std::size_t before = steps.size();
  for (const std::string_view part : Split(text, ';')) {
    const std::string_view bare = Trim(part);
    if (bare.empty()) continue;
    if (steps.size() == before || absl::ascii_isalpha(bare.front())) {
      steps.emplace_back(bare);
    } else {
      steps.back() += std::format(";{}", part.substr(0, part.find_last_not_of(kSeparators) + 1));
    }
  }
}

// Returns the flags that follow the steps. A -f parts two steps, as it does on the command line.
std::string_view TakeSteps(std::string_view text, std::vector<std::string>& steps) {
  std::size_t start = 0;
  std::size_t at = 0;
  for (; at < text.size(); ++at) {
    if (text[at] != '-' || !BeginsWord(text, at)) continue;
    if (const std::size_t length = StepFlagLength(text.substr(at)); length > 0) {
      AddSteps(text.substr(start, at - start), steps);
      start = at + length;
    } else if (text.substr(at).starts_with("--")) {
      break;
    }
  }
  AddSteps(text.substr(start, at - start), steps);
  return WithoutSeparators(text.substr(at));
}

// As after the colon of `gaussian:sigma=2`, where a step's name was taken for the folder.
bool BeginsWithParameter(std::string_view text) {
  const std::size_t equals = text.find('=');
  return equals != kNowhere && std::ranges::all_of(Trim(text.substr(0, equals)), [](char letter) {
           return absl::ascii_isalnum(letter) || letter == '_';
         });
}

}  // namespace

AlsoText SplitAlso(std::string_view text) {
  const std::size_t colon = EndOfFolder(text);
  const std::string_view folder = Trim(text.substr(0, colon));
  if (colon == kNowhere || folder.empty() || folder == kPipeName ||
      BeginsWithParameter(text.substr(colon + 1))) {
    throw Error(Reason::kBadOption,
                std::format("--also {} must begin with a folder and a colon, as in --also 'small: "
                            "resize:width=256'",
                            Quoted(text)));
  }
  AlsoText parts{.folder = WithHome(folder)};
  parts.flags = TakeSteps(text.substr(colon + 1), parts.steps);
  if (parts.flags.find(';') != kNowhere) {
    throw Error(Reason::kBadOption,
                std::format("--also {} has a ; among its flags; the steps come first, as in --also "
                            "'small: resize:width=256; sharpen --suffix _s'",
                            Quoted(text)));
  }
  return parts;
}

}  // namespace sluice::cli
