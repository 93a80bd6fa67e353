#include "codecs/fits/wcs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <set>

#include "codecs/metadata/page_change.h"

namespace sluice::codecs {
namespace {

// A keyword such as CD1_2A, taken apart: its pattern `cd#_#`, its digits, and the letter of an
// alternate system.
struct WcsKeyword {
  std::string pattern;
  std::vector<int> digits;
  std::string system;

  explicit WcsKeyword(std::string_view card) : pattern(CardKeyword(card)) {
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

  [[nodiscard]] bool IsAnyOf(std::initializer_list<std::string_view> patterns) const {
    return std::ranges::count(patterns, pattern) > 0;
  }
};

// The map of each axis by its number. FITS counts axes from 1.
using AxisMaps = std::array<LinearMap, 10>;

double MovedValue(const WcsKeyword& keyword, double value, const AxisMaps& maps) {
  const auto& [pattern, digits, system] = keyword;
  const auto scale = [&](int digit) { return maps.at(digits.at(digit)).scale; };
  // FITS puts the centre of the first pixel at 1.
  if (keyword.IsAnyOf({"crpix#", "ltv#"})) {
    const LinearMap& map = maps.at(digits[0]);
    return map == LinearMap{} ? value : ToResult(map, value - 0.5) + 0.5;
  }
  if (pattern == "ltm#_#") return value / scale(0);
  if (pattern == "cdelt#") return value * scale(0);
  if (pattern == "cd#_#") return value * scale(1);
  if (pattern == "pc#_#") return scale(0) == scale(1) ? value : value * scale(1) / scale(0);
  // SIP's polynomials are in offsets from CRPIX, so a shift leaves them alone.
  if (keyword.IsAnyOf({"a_#_#", "ap_#_#", "b_#_#", "bp_#_#"})) {
    return value * std::pow(maps[1].scale, digits[0]) * std::pow(maps[2].scale, digits[1]) /
           maps.at(pattern[0] == 'a' ? 1 : 2).scale;
  }
  return value;
}

std::string RealCard(std::string_view keyword, double value) {
  return FitsCard(keyword, std::format("{:.15E}", value));
}

// A system that leaves a card unsaid has its default, which must move like any other value. Returns
// those cards, with their defaults.
FitsCards ImpliedCards(const FitsCards& cards) {
  std::set<std::string> stated;
  std::set<std::string> systems;
  bool physical = false;
  for (const std::string& card : cards) {
    const WcsKeyword keyword(card);
    stated.insert(CardName(card));
    physical |= keyword.IsAnyOf({"ltv#", "ltm#_#"});
    if (keyword.IsAnyOf({"crpix#", "crval#", "ctype#", "cdelt#", "cd#_#", "pc#_#"}) &&
        std::ranges::max(keyword.digits) <= 2) {
      systems.insert(keyword.system);
    }
    // A CD matrix takes the place of CDELT.
    if (keyword.pattern == "cd#_#")
      stated.insert(std::format("CDELT{}{}", keyword.digits[1], keyword.system));
  }
  FitsCards implied;
  const auto imply = [&](const std::string& name, double value) {
    if (!stated.contains(name)) implied.push_back(RealCard(name, value));
  };
  for (const int axis : {1, 2}) {
    for (const std::string& system : systems) {
      imply(std::format("CRPIX{}{}", axis, system), 0);
      imply(std::format("CDELT{}{}", axis, system), 1);
    }
    if (!physical) continue;
    imply(std::format("LTV{}", axis), 0);
    imply(std::format("LTM{0}_{0}", axis), 1);
  }
  return implied;
}

// Returns whether the card changed.
bool MoveCard(std::string& card, const AxisMaps& maps) {
  const std::optional<double> value = CardNumber(card);
  if (!value) return false;
  const double moved = MovedValue(WcsKeyword(card), *value, maps);
  if (moved == *value) return false;
  card = RealCard(card.substr(0, 8), moved) + CardComment(card);
  return true;
}

}  // namespace

void MoveWcs(FitsCards& cards, const CoordinateMap& coordinates) {
  const AxisMaps maps{LinearMap{}, coordinates.x, coordinates.y};
  FitsCards implied = ImpliedCards(cards);
  for (std::string& card : cards) MoveCard(card, maps);
  for (std::string& card : implied) {
    if (MoveCard(card, maps)) cards.push_back(std::move(card));
  }
}

bool DescribesChannelAxes(std::string_view card) {
  const WcsKeyword keyword(card);
  if (keyword.pattern.starts_with("wcsaxes") || keyword.pattern == "wcsdim") return true;
  if (keyword.IsAnyOf({"cd#_#", "pc#_#", "ltm#_#"})) return std::ranges::max(keyword.digits) > 2;
  return keyword.IsAnyOf({"crpix#", "crval#", "ctype#", "cdelt#", "cunit#", "crota#", "cname#",
                          "crder#", "csyer#", "ltv#", "pv#_#", "ps#_#"}) &&
         keyword.digits[0] > 2;
}

}  // namespace sluice::codecs
