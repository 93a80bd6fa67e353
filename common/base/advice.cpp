#include "common/base/advice.h"

#include <format>
#include <vector>

#include "common/base/fields.h"
#include "common/base/text.h"

namespace sluice {
namespace {

// A recipe's setting always has a value, if only its default. A client's is mostly left unset.
bool IsRecipeField(std::string_view field) { return field.find('.') != std::string_view::npos; }

std::string_view VerbFor(const Suggestion& suggestion) {
  if (!suggestion.values.empty() || suggestion.field == fields::kVolume) return "use";
  return IsRecipeField(suggestion.field) ? "choose another" : "set";
}

std::string InWords(const Suggestion& suggestion, const Spelling& spelling) {
  std::string setting = spelling.Setting(suggestion.field);
  if (suggestion.values.empty()) return setting;
  std::vector<std::string> values;
  values.reserve(suggestion.values.size());
  for (const std::string& value : suggestion.values) {
    values.push_back(spelling.Value(suggestion.field, value));
  }
  return std::format("{}{}{}", setting, spelling.Separator(), Join(values, " or "));
}

}  // namespace

Status WithAdvice(Status status, const Spelling& spelling) {
  if (status.suggestions.empty()) return status;
  if (status.cause.empty()) status.cause = status.message;
  std::vector<std::string> alternatives;
  std::string_view last_verb;
  for (const Suggestion& suggestion : status.suggestions) {
    const std::string_view verb = VerbFor(suggestion);
    const std::string words = InWords(suggestion, spelling);
    alternatives.push_back(verb == last_verb ? words : std::format("{} {}", verb, words));
    last_verb = verb;
  }
  status.message = std::format("{}; {}", status.cause, Join(alternatives, ", or "));
  return status;
}

Status WithContext(std::string_view context, Status status) {
  status.message = std::format("{}: {}", context, status.message);
  if (!status.cause.empty()) status.cause = std::format("{}: {}", context, status.cause);
  return status;
}

}  // namespace sluice
