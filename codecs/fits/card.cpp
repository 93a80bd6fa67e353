#include "codecs/fits/card.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"

namespace sluice::codecs {

std::string FitsCard(std::string_view keyword, std::string_view value) {
  return std::format("{:8}= {:>20}", keyword, value);
}

std::string CardName(std::string_view card) { return Printable(Trim(card.substr(0, 8))); }

std::string CardKeyword(std::string_view card) { return Lower(Trim(card.substr(0, 8))); }

std::optional<double> CardNumber(std::string_view card) {
  if (card.size() < 10 || card[8] != '=') return std::nullopt;
  std::string number(Trim(card.substr(9, card.find('/') - 9)));
  std::ranges::replace(number, 'D', 'E');  // Fortran's exponent for a double.
  return ParseNumber(number);
}

std::string CardComment(std::string_view card) {
  const std::size_t slash = card.find('/');
  return slash == std::string_view::npos ? "" : std::format(" {}", card.substr(slash));
}

}  // namespace sluice::codecs
