#include "common/filters/step_text.h"

#include <format>

#include "common/base/text.h"
#include "sluice/status.h"

namespace sluice {

StepText SplitStep(std::string_view text) {
  const std::size_t colon = text.find(':');
  StepText step{.name = Lower(Trim(text.substr(0, colon)))};
  if (colon == std::string_view::npos) return step;

  std::string* value = nullptr;
  for (const std::string_view part : Split(text.substr(colon + 1), ',')) {
    const std::size_t equals = part.find('=');
    if (equals != std::string_view::npos) {
      const auto [entry, added] =
          step.values.emplace(Lower(Trim(part.substr(0, equals))), part.substr(equals + 1));
      if (!added) throw Error(Reason::kBadStep, Quoted(entry->first) + " is given twice");
      value = &entry->second;
    } else if (value != nullptr) {
      *value += std::format(",{}", part);
    } else if (!Trim(part).empty()) {
      throw Error(Reason::kBadStep, Quoted(part) + " is not of the form KEY=VALUE");
    }
  }
  for (auto& [key, typed] : step.values) {
    typed = std::string(Trim(typed.substr(0, typed.find_last_not_of(", \t\r\n") + 1)));
  }
  return step;
}

}  // namespace sluice
