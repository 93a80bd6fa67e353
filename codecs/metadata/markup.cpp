#include "codecs/metadata/markup.h"

#include <format>
#include <utility>

#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// `edit` is given the text between `first` and `last`. Its answer replaces all three.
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

// Calls `visit` with each way to write the start of an attribute, and the quote that then ends it.
void ForEachSpelling(std::string_view name,
                     const std::function<void(const std::string&, const char*)>& visit) {
  for (const char space : {' ', '\n', '\t'}) {
    for (const char* quote : {"\"", "'"}) visit(std::format("{}{}={}", space, name, quote), quote);
  }
}

// The length of the element that `text` begins with, whose name is `tag`. Zero if it has no end.
std::size_t ElementLength(std::string_view text, std::string_view tag) {
  std::size_t at = text.find_first_of(">\"'");
  while (at != std::string_view::npos && text[at] != '>') {
    at = text.find(text[at], at + 1);
    if (at != std::string_view::npos) at = text.find_first_of(">\"'", at + 1);
  }
  if (at == std::string_view::npos) return 0;
  if (text[at - 1] == '/') return at + 1;
  const std::string closing = std::format("</{}>", tag);
  at = text.find(closing, at);
  return at == std::string_view::npos ? 0 : at + closing.size();
}

}  // namespace

void EditValues(std::string& xml, std::string_view name,
                const std::function<std::string(std::string_view)>& edit) {
  const auto between = [&](const std::string& first, const char* last) {
    ReplaceBetween(xml, first, last, [&](auto value) { return first + edit(value) + last; });
  };
  ForEachSpelling(name, between);
  between(std::format("<{}>", name), "<");
}

void SetValues(std::string& xml, std::string_view name, const std::string& value) {
  EditValues(xml, name, [&](std::string_view /*old*/) { return value; });
}

std::optional<double> FindNumber(std::string_view xml, std::string_view name) {
  std::optional<double> number;
  std::string copy(xml);
  EditValues(copy, name, [&](std::string_view value) {
    if (!number) number = ParseNumber(value);
    return "";
  });
  return number;
}

void EditElements(std::string& xml, std::string_view name,
                  const std::function<std::string(std::string_view)>& edit) {
  const std::string prefixed = std::format(":{}", name);
  std::string edited;
  std::string_view rest = xml;
  for (std::size_t at = rest.find('<'); at != std::string_view::npos; at = rest.find('<', at)) {
    const std::string_view tag =
        rest.substr(at + 1, rest.find_first_of(" \t\r\n/<>", at + 1) - at - 1);
    if (tag != name && !tag.ends_with(prefixed)) {
      ++at;
      continue;
    }
    const std::size_t length = ElementLength(rest.substr(at), tag);
    if (length == 0) break;
    edited.append(rest.substr(0, at)).append(edit(rest.substr(at, length)));
    rest.remove_prefix(std::exchange(at, 0) + length);
  }
  xml = std::move(edited.append(rest));
}

bool EraseNamed(std::string& xml, std::string_view name) {
  const std::size_t before = xml.size();
  ForEachSpelling(
      name, [&](const std::string& first, const char* last) { EraseBetween(xml, first, last); });
  EditElements(xml, name, [](std::string_view /*element*/) { return ""; });
  return xml.size() != before;
}

void EraseBetween(std::string& text, std::string_view first, std::string_view last) {
  ReplaceBetween(text, first, last, [](std::string_view /*inside*/) { return ""; });
}

}  // namespace sluice::codecs
