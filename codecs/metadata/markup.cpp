#include "codecs/metadata/markup.h"

#include <format>
#include <utility>

namespace sluice::codecs {
namespace {

// `edit` gets what lies between the two marks, and its answer also replaces them.
void ReplaceBetween(std::string& text, std::string_view first, std::string_view last,
                    const std::function<std::string(std::string_view)>& edit) {
  std::string edited;
  std::string_view rest = text;
  while (true) {
    const std::size_t start = rest.find(first);
    if (start == std::string_view::npos) break;
    const std::size_t inside = start + first.size();
    const std::size_t end = rest.find(last, inside);
    if (end == std::string_view::npos) break;
    edited.append(rest.substr(0, start)).append(edit(rest.substr(inside, end - inside)));
    rest.remove_prefix(end + last.size());
  }
  text = std::move(edited.append(rest));
}

}  // namespace

void EditValues(std::string& xml, std::string_view name,
                const std::function<std::string(std::string_view)>& edit) {
  const auto between = [&](const std::string& first, const char* last) {
    ReplaceBetween(xml, first, last, [&](auto value) { return first + edit(value) + last; });
  };
  for (const char space : {' ', '\n', '\t'}) {
    for (const char* quote : {"\"", "'"})
      between(std::format("{}{}={}", space, name, quote), quote);
  }
  between(std::format("<{}>", name), "<");
}

void SetValues(std::string& xml, std::string_view name, const std::string& value) {
  EditValues(xml, name, [&](std::string_view /*old*/) { return value; });
}

void EraseBetween(std::string& text, std::string_view first, std::string_view last) {
  ReplaceBetween(text, first, last, [](std::string_view /*inside*/) { return ""; });
}

}  // namespace sluice::codecs
