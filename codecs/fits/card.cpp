#include "codecs/fits/card.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <format>

#include "common/base/text.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kKeywordBytes = 8;

struct CardFields {
  std::string_view name;
  std::string_view start;  // All that precedes the value, up to its equals sign.
  std::string_view value;
  std::string_view comment;  // From its slash.
};

// Untidy files have the equals sign too early, or no space after it.
CardFields FieldsOf(std::string_view card) {
  constexpr std::string_view kLong = "HIERARCH ";
  const std::size_t equals = card.find('=');
  const std::size_t first = card.starts_with(kLong) ? kLong.size() : 0;
  if (equals == std::string_view::npos || (first == 0 && equals > kKeywordBytes)) {
    return {Trim(card.substr(0, kKeywordBytes))};
  }
  const std::string_view rest = Trim(card.substr(equals + 1));
  bool quoted = false;
  std::size_t slash = 0;
  for (; slash < rest.size() && (quoted || rest[slash] != '/'); ++slash) {
    quoted ^= rest[slash] == '\'';
  }
  return {Trim(card.substr(first, equals - first)), card.substr(0, equals + 1),
          Trim(rest.substr(0, slash)), rest.substr(slash)};
}

std::optional<double> ParseFitsNumber(std::string_view text) {
  std::string number = Lower(text);
  std::ranges::replace(number, 'd', 'e');  // Fortran's exponent for a double.
  return ParseNumber(number);
}

}  // namespace

std::string FitsCard(std::string_view keyword, std::string_view value) {
  return std::format("{:8}= {:>20}", keyword, value);
}

std::string FitsReal(double number) {
  std::string text = std::format("{}", number);
  std::ranges::replace(text, 'e', 'E');
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('E'), text.size()), ".0");
  return text;
}

std::string CardName(std::string_view card) { return Printable(FieldsOf(card).name); }

std::string CardKeyword(std::string_view card) { return Lower(FieldsOf(card).name); }

std::optional<double> CardNumber(std::string_view card) {
  return ParseFitsNumber(FieldsOf(card).value);
}

std::string_view CardText(std::string_view card) {
  const std::string_view value = FieldsOf(card).value;
  return value.starts_with('\'') ? Trim(value.substr(1, value.rfind('\'') - 1)) : value;
}

std::string_view CardComment(std::string_view card) { return FieldsOf(card).comment; }

bool SetCardValue(std::string& card, std::string_view value) {
  const CardFields fields = FieldsOf(card);
  // In the fixed format, a number ends in column 30.
  const bool fixed = fields.start.size() == kKeywordBytes + 1 && !value.starts_with('\'');
  std::string edited = std::format("{} {:>{}}", fields.start, value, fixed ? 20 : 1);
  if (edited.size() > kFitsCardBytes) return false;
  if (!fields.comment.empty()) edited += std::format(" {}", fields.comment);
  card = edited.substr(0, kFitsCardBytes);
  return true;
}

std::string RenamedCard(std::string_view card, std::string_view name, std::string_view comment) {
  std::string keyword(name);
  for (char& letter : keyword)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const std::string_view value = FieldsOf(card).value;
  std::string renamed = keyword.size() > kKeywordBytes
                            ? std::format("HIERARCH {} = {}", keyword, value)
                        : value.starts_with('\'') ? std::format("{:8}= {}", keyword, value)
                                                  : FitsCard(keyword, value);
  if (!comment.empty()) renamed += std::format(" {}", comment);
  return renamed.substr(0, kFitsCardBytes);
}

KeywordParts::KeywordParts(std::string_view card) {
  const std::string keyword = CardKeyword(card);
  if (keyword.size() > kKeywordBytes) return;
  for (const char letter : keyword) {
    if (letter < '0' || letter > '9') {
      pattern += letter == '#' ? '?' : letter;
      continue;
    }
    if (!pattern.ends_with('#')) {
      pattern += '#';
      numbers.push_back(0);
    }
    numbers.back() = 10 * numbers.back() + (letter - '0');
  }
  if (IsAnyOf({"cd#", "pc#"}) && keyword.size() == kKeywordBytes) {
    pattern += "_#";
    numbers = {numbers[0] / 1000, numbers[0] % 1000};
  }
  if (pattern.size() > 2 && pattern[pattern.size() - 2] == '#' && pattern.back() >= 'a' &&
      pattern.back() <= 'z') {
    system = static_cast<char>(pattern.back() - 'a' + 'A');
    pattern.pop_back();
  }
}

bool KeywordParts::IsAnyOf(std::initializer_list<std::string_view> patterns) const {
  return std::ranges::count(patterns, pattern) > 0;
}

CardIndex::CardIndex(const FitsCards& cards) {
  for (const std::string& card : cards) cards_.try_emplace(CardKeyword(card), card);
}

std::string_view CardIndex::Card(const std::string& keyword) const {
  const auto found = cards_.find(keyword);
  return found == cards_.end() ? std::string_view() : found->second;
}

std::optional<double> CardIndex::Number(const std::string& keyword) const {
  return ParseFitsNumber(Text(keyword));
}

std::optional<std::int64_t> CardIndex::Integer(const std::string& keyword) const {
  const std::string_view text = Text(keyword);
  std::int64_t exact = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), exact);
  if (error == std::errc() && end == text.end()) return exact;
  const std::optional<double> number = Number(keyword);
  if (!number || *number != std::round(*number) || std::abs(*number) > 0x1p62) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

}  // namespace sluice::codecs
