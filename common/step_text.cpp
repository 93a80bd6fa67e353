#include "common/step_text.h"

#include <cerrno>
#include <format>
#include <fstream>
#include <system_error>

#include "common/taps_text.h"
#include "common/text.h"
#include "sluice/recipe.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// Room for the most taps that a kernel may have, at full precision.
constexpr std::streamsize kMaxKernelFileBytes = 32 << 20;

std::string ReadKernelFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::string block(std::size_t{1} << 16, '\0');
  while (file && std::ssize(text) <= kMaxKernelFileBytes) {
    file.read(block.data(), std::ssize(block));
    text.append(block, 0, static_cast<std::size_t>(file.gcount()));
  }
  if (file) throw Error(Reason::kBadStep, "it is larger than 32 MiB");
  if (!file.eof()) throw Error(Reason::kBadStep, std::generic_category().message(errno));
  return text;
}

}  // namespace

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

Step LoadStep(const std::string& text) {
  std::string context = "step " + Quoted(text);
  try {
    const StepText step = SplitStep(text);
    const auto file = step.values.find("file");
    if (file == step.values.end()) return {.text = text};
    context = "kernel file " + Printable(file->second);
    // The path may not be UTF-8, which the wire demands of a step's text.
    return {.text = Printable(text), .taps = ParseTapsFile(ReadKernelFile(file->second))};
  } catch (const Error& error) {
    throw Error(Reason::kBadStep, std::format("{}: {}", context, error.what()));
  }
}

}  // namespace sluice
