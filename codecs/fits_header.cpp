#include "codecs/fits_header.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <set>

#include "common/text.h"

namespace sluice::codecs {
namespace {

std::string KeywordOf(std::string_view card) { return Lower(Trim(card.substr(0, 8))); }

// A keyword such as CD1_2A, taken apart: its pattern `cd#_#`, its digits, and the letter of an
// alternative system.
struct WcsKeyword {
  std::string pattern;
  std::vector<int> digits;
  std::string system;

  explicit WcsKeyword(std::string_view card) : pattern(KeywordOf(card)) {
    for (char& letter : pattern) {
      if (letter == '#') letter = '?';
      if (letter < '0' || letter > '9') continue;
      digits.push_back(letter - '0');
      letter = '#';
    }
    if (pattern.size() > 2 && pattern[pattern.size() - 2] == '#' && pattern.back() >= 'a' &&
        pattern.back() <= 'z') {
      system = card.substr(pattern.size() - 1, 1);
      pattern.pop_back();
    }
  }
};

std::optional<double> ValueOf(std::string_view card) {
  if (card.size() < 10 || card[8] != '=') return std::nullopt;
  std::string number(Trim(card.substr(9, card.find('/') - 9)));
  std::ranges::replace(number, 'D', 'E');
  return ParseNumber(number);
}

std::string RealCard(std::string_view keyword, double value) {
  return FitsCard(keyword, std::format("{:.15E}", value));
}

// The value after a resize, where `steps` is a new pixel's size along each axis, from 1.
double Resized(const WcsKeyword& keyword, double value, const std::array<double, 10>& steps) {
  const auto& [pattern, digits, system] = keyword;
  const auto step = [&](int digit) { return steps.at(digits.at(digit)); };
  if (pattern == "ltm#_#") return value / step(0);
  if (pattern == "crpix#" || pattern == "ltv#") return (value - 0.5) / step(0) + 0.5;
  if (pattern == "cdelt#") return value * step(0);
  if (pattern == "cd#_#") return value * step(1);
  if (pattern == "pc#_#") return value * step(1) / step(0);
  if (pattern == "a_#_#" || pattern == "ap_#_#" || pattern == "b_#_#" || pattern == "bp_#_#") {
    return value * std::pow(steps[1], digits[0]) * std::pow(steps[2], digits[1]) /
           steps.at(pattern[0] == 'a' ? 1 : 2);
  }
  return value;
}

}  // namespace

std::string FitsCard(std::string_view keyword, std::string_view value) {
  return std::format("{:8}= {:>20}", keyword, value);
}

bool OutlivesFiltering(std::string_view card) {
  static constexpr auto kDropped = std::to_array<std::string_view>(
      {"simple", "xtension", "bitpix", "extend", "pcount", "gcount", "groups", "bscale", "bzero",
       "blank", "nextend", "end", "datamin", "datamax", "datamean", "checksum", "datasum"});
  const std::string keyword = KeywordOf(card);
  return !keyword.starts_with("naxis") && std::ranges::count(kDropped, keyword) == 0;
}

void ResizeWcs(FitsHeader::Cards& cards, const Resizing& resizing) {
  if (!resizing.changes()) return;
  const std::array<double, 10> steps{1, resizing.x(), resizing.y(), 1, 1, 1, 1, 1, 1, 1};
  std::set<std::pair<std::string, int>> placed;  // Each is a system and an axis.
  std::set<std::pair<std::string, int>> scaled;
  for (std::string& card : cards) {
    const std::optional<double> value = ValueOf(card);
    if (!value) continue;
    const WcsKeyword keyword(card);
    if (keyword.pattern == "crpix#") placed.emplace(keyword.system, keyword.digits[0]);
    if (keyword.pattern == "cdelt#" || keyword.pattern == "cd#_#")
      scaled.emplace(keyword.system, keyword.digits.back());
    const double resized = Resized(keyword, *value, steps);
    if (resized == *value) continue;
    const std::size_t slash = card.find('/');
    card = RealCard(card.substr(0, 8), resized) +
           (slash == std::string::npos ? "" : ' ' + card.substr(slash));
  }
  // A step that a header leaves unsaid is 1.
  for (const auto& [system, axis] : placed) {
    if (steps.at(axis) != 1 && !scaled.contains({system, axis})) {
      cards.push_back(RealCard(std::format("CDELT{}{}", axis, system), steps.at(axis)));
    }
  }
}

}  // namespace sluice::codecs
