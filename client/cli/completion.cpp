#include "client/cli/completion.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <format>
#include <vector>

#include "common/base/text.h"
#include "common/filters/catalogue.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

using Words = std::vector<std::string>;

// bash takes `:` and `=` for the ends of words, and replaces only what follows the last.
constexpr std::string_view kBashScript = R"sh(_sluice() {
  local line=${COMP_LINE:0:COMP_POINT}
  local word=${line##* }
  local kept=${word%"${word##*[:=]}"}
  mapfile -t COMPREPLY < <("$1" completion --line "$line")
  COMPREPLY=("${COMPREPLY[@]#"$kept"}")
  if [[ ${COMPREPLY[0]:-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}
complete -o default -F _sluice sluice
)sh";

constexpr std::string_view kZshScript = R"sh(_sluice() {
  local -a found=(${(f)"$(${~words[1]} completion --line "${(j: :)words[1,CURRENT-1]} $PREFIX")"})
  if (( ! $#found )); then
    _files
  elif [[ $found[1] == *= ]]; then
    compadd -Q -S '' -a found
  else
    compadd -Q -a found
  fi
}
compdef _sluice sluice
)sh";

constexpr std::string_view kFishScript =
    "complete -c sluice -a '(sluice completion --line (commandline -cp))'\n";

// The filters' names, or after one and its colon the keys of its parameters.
Words StepCompletions(std::string_view typed) {
  const CatalogueInfo catalogue = DescribeCatalogue();
  const std::size_t colon = typed.find(':');
  Words words;
  for (const FilterInfo& filter : catalogue.filters) {
    if (colon == std::string_view::npos) {
      words.push_back(filter.name);
    } else if (filter.name == typed.substr(0, colon)) {
      const std::string_view start = typed.substr(0, typed.find_last_of(":,") + 1);
      for (const auto* parameters : {&filter.parameters, &catalogue.common_parameters}) {
        for (const ParameterInfo& it : *parameters)
          words.push_back(std::format("{}{}=", start, it.name));
      }
    }
  }
  return words;
}

// The help names an option's type by its choices, where it has some.
Words ValueCompletions(const CLI::Option& option, std::string_view typed) {
  const std::string type = option.get_type_name();
  if (type == "STEP" || option.get_name() == "STEP") return StepCompletions(typed);
  Words words;
  for (const std::string_view choice : Split(type, '|')) {
    if (choice != type && choice == Lower(choice)) words.emplace_back(choice);
  }
  return words;
}

Words CommandCompletions(const CLI::App& command, const std::string& previous,
                         std::string_view typed) {
  const CLI::Option* option =
      previous.starts_with('-') ? command.get_option_no_throw(previous) : nullptr;
  if (option != nullptr && option->get_expected_min() > 0) return ValueCompletions(*option, typed);
  Words words;
  if (!typed.starts_with('-')) {
    for (const CLI::App* child : command.get_subcommands({})) words.push_back(child->get_name());
    for (const CLI::Option* it : command.get_options(&CLI::Option::get_positional))
      words = ValueCompletions(*it, typed);
    return words;
  }
  for (const CLI::Option* it : command.get_options()) {
    for (const std::string& name : it->get_lnames()) {
      const std::string flag = "--" + name;
      if (!typed.starts_with(flag + "=")) {
        if (!it->get_group().empty()) words.push_back(flag);
        continue;
      }
      for (const std::string& value : ValueCompletions(*it, typed.substr(flag.size() + 1))) {
        words.push_back(std::format("{}={}", flag, value));
      }
    }
  }
  return words;
}

}  // namespace

std::string CompletionScript(std::string_view shell) {
  if (shell == "bash") return std::string(kBashScript);
  if (shell == "zsh") return std::string(kZshScript);
  if (shell == "fish") return std::string(kFishScript);
  throw Error(Reason::kBadOption, "name a shell: bash, zsh or fish");
}

std::string Completions(const CLI::App& app, std::string_view line) {
  std::vector<std::string_view> words = Split(line, ' ');
  const std::string_view typed = words.back();
  words.pop_back();
  std::erase(words, "");
  if (words.empty()) return {};
  const CLI::App* command = &app;
  for (const CLI::App* child : app.get_subcommands({})) {
    if (words.size() > 1 && child->get_name() == words[1]) command = child;
  }
  std::string text;
  for (const std::string& word : CommandCompletions(*command, std::string(words.back()), typed)) {
    if (word.starts_with(typed)) text += word + '\n';
  }
  return text;
}

}  // namespace sluice::cli
