#include "client/cli/recipe_file.h"

#include <format>

#include "common/base/small_file.h"
#include "common/base/text.h"
#include "common/filters/chain.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

// The step on a line, without its comment and what a shell's command has around it: -f, quotes and
// a last backslash. A quote opens only before a step or a value, so a file's name may have an
// apostrophe.
std::string StepOfLine(std::string_view line) {
  line = Trim(line);
  for (const std::string_view flag : {"-f ", "--filter ", "--filter="}) {
    if (line.starts_with(flag)) line = Trim(line.substr(flag.size()));
  }
  std::string step;
  char quote = 0;
  char previous = ' ';
  for (const char letter : line) {
    if (quote == 0 && letter == '#' && (previous == ' ' || previous == '\t')) break;
    if (quote != 0 && letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '\'' || letter == '"') &&
               (step.empty() || previous == '=' || previous == ':')) {
      quote = letter;
    } else {
      step += letter;
    }
    previous = letter;
  }
  if (quote != 0) throw Error(Reason::kBadStep, "a quote is not closed");
  std::string_view bare = Trim(step);
  if (bare.ends_with('\\')) bare.remove_suffix(1);
  return std::string(Trim(bare));
}

}  // namespace

std::vector<StepSource> ReadRecipeFile(const std::filesystem::path& path) {
  const std::string name = "recipe " + path.string();
  int last_line = 0;
  const auto location = [&] {
    return last_line == 0 ? name : std::format("{}, line {}", name, last_line);
  };
  std::vector<StepSource> steps;
  try {
    ForEachLine(ReadSmallFile(path), [&](int number, std::string_view line) {
      last_line = number;
      std::string step = StepOfLine(line);
      if (step.empty()) return;
      if (steps.size() == kMaxChainSteps) {
        throw Error(Reason::kBadStep, std::format("a chain has 1 to {} steps", kMaxChainSteps));
      }
      steps.push_back({std::move(step), location(), path});
    });
  } catch (const Error& error) {
    throw Error(Reason::kBadStep, std::format("{}: {}", location(), error.what()));
  }
  if (steps.empty()) throw Error(Reason::kBadStep, name + ": it has no steps");
  return steps;
}

}  // namespace sluice::cli
