#include "codecs/fits/header.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <set>

#include "common/base/text.h"
#include "common/formats/format_table.h"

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

std::string CommentOf(const std::string& card) {
  const std::size_t slash = card.find('/');
  return slash == std::string::npos ? "" : ' ' + card.substr(slash);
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

// Keeps each place on the sky where it was: CRPIX, CDELT, CD, PC and SIP's polynomials.
void ResizeWcs(FitsHeader::Cards& cards, const Resizing& resizing) {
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
    card = RealCard(card.substr(0, 8), resized) + CommentOf(card);
  }
  // A step that a header leaves unsaid is 1.
  for (const auto& [system, axis] : placed) {
    if (steps.at(axis) != 1 && !scaled.contains({system, axis})) {
      cards.push_back(RealCard(std::format("CDELT{}{}", axis, system), steps.at(axis)));
    }
  }
}

// The ends of `1:2048`, which count pixels from 1 and may run backwards, after a resize.
std::optional<std::string> ResizedRange(std::string_view range, double step) {
  const std::vector<std::string_view> ends = Split(range, ':');
  const std::optional<double> from = ParseNumber(ends.front());
  const std::optional<double> to = ParseNumber(ends.back());
  if (ends.size() != 2 || !from || !to) return std::nullopt;
  const double last = std::max(1.0, std::round(std::max(*from, *to) / step));
  const double first = std::min(last, std::round((std::min(*from, *to) - 1) / step) + 1);
  return *from <= *to ? std::format("{}:{}", first, last) : std::format("{}:{}", last, first);
}

// Returns whether the card holds a section such as '[1:2048,1:4096]'.
bool ResizeSection(std::string& card, const Resizing& resizing) {
  constexpr std::string_view kStart = "= '[";
  const std::size_t first = 8 + kStart.size();
  const std::size_t end = card.find(']');
  if (card.find(kStart) != 8 || end == std::string::npos || end < first) return false;
  const std::string section = card.substr(first, end - first);
  const std::vector<std::string_view> ranges = Split(section, ',');
  const auto across = ResizedRange(ranges.front(), resizing.x());
  const auto down = ResizedRange(ranges.back(), resizing.y());
  if (ranges.size() != 2 || !across || !down) return false;
  card = std::format("{}{},{}]'{}", card.substr(0, first), *across, *down, CommentOf(card));
  return true;
}

// Whether the card is still true. CCDSEC and DETSEC are: they count the detector's pixels.
bool FollowResize(std::string& card, const Resizing& resizing) {
  static constexpr auto kSections =
      std::to_array<std::string_view>({"datasec", "trimsec", "biassec"});
  // No standard says what these mean, so they are left as they are.
  static constexpr auto kPixelSizes = std::to_array<std::string_view>(
      {"ccdbin", "ccdsum", "cnpix", "pixscal", "pixsize", "secpix", "xbinning", "xpixelsz",
       "xpixsz", "ybinning", "ypixelsz", "ypixsz"});
  const std::string keyword = KeywordOf(card);
  if (std::ranges::count(kSections, keyword) > 0) return ResizeSection(card, resizing);
  return std::ranges::none_of(kPixelSizes, [&](auto start) { return keyword.starts_with(start); });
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

const FormatInfo& FitsHeader::format() const { return formats::kFits; }

std::size_t FitsHeader::bytes() const {
  constexpr std::size_t kStringBytes = 128;  // A card, and the cost of allocating it.
  return kStringBytes * (cards.size() + (primary ? primary->size() : 0));
}

void FitsHeader::Remove(const Strip& /*strip*/) {}

// FITS has no orientation to be turned from.
void FitsHeader::FollowTurn(Warnings& /*warnings*/) {}

void FitsHeader::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  if (!cards.empty() || primary) warnings.push_back(NotWritten("FITS header", written));
}

void FitsHeader::Follow(const Resizing& resizing, Warnings& warnings) {
  if (!resizing.changes()) return;
  constexpr std::size_t kMostNamed = 20;
  std::vector<std::string> stale;
  const auto resize = [&](Cards& header) {
    ResizeWcs(header, resizing);
    for (std::string& card : header) {
      if (FollowResize(card, resizing) || stale.size() == kMostNamed) continue;
      stale.emplace_back(Trim(card.substr(0, 8)));
    }
  };
  resize(cards);
  if (primary) resize(*primary);
  if (stale.empty()) return;
  warnings.push_back("these FITS cards still describe the pixels of the old size: " + Join(stale));
}

}  // namespace sluice::codecs
