#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A card is one line of a FITS header: a keyword, a value and perhaps a comment.
namespace sluice::codecs {

constexpr std::size_t kFitsCardBytes = 80;
constexpr std::size_t kFitsBlockBytes = 2880;

using FitsCards = std::vector<std::string>;

std::string FitsCard(std::string_view keyword, std::string_view value);
// A finite number as a value that FITS takes for a real, with every digit that it has.
std::string FitsReal(double number);

// As it is written, and in lower case. A HIERARCH card has the words that follow that one.
std::string CardName(std::string_view card);
std::string CardKeyword(std::string_view card);
// Nothing where the value is not a number.
std::optional<double> CardNumber(std::string_view card);
// The value without its quotes and the spaces around it. Empty where there is none.
std::string_view CardText(std::string_view card);
// With its slash. Empty where there is none.
std::string_view CardComment(std::string_view card);
// Replaces the value, and keeps as much of the comment as fits. Returns false where the value
// itself does not fit.
bool SetCardValue(std::string& card, std::string_view value);
// The card's value under another name, which is put in upper case, and with another comment.
std::string RenamedCard(std::string_view card, std::string_view name, std::string_view comment);

// A keyword such as CD1_2A, taken apart. The old spelling CD001002 gives the same parts.
struct KeywordParts {
  explicit KeywordParts(std::string_view card);

  [[nodiscard]] bool IsAnyOf(std::initializer_list<std::string_view> patterns) const;

  std::string pattern;       // `cd#_#`
  std::vector<int> numbers;  // 1 and 2
  std::string system;        // `A`: the letter of an alternate coordinate system.
};

// Finds a header's values by keyword, in lower case. Of two cards the first counts, as in astropy.
// It borrows the cards.
class CardIndex {
 public:
  explicit CardIndex(const FitsCards& cards);

  [[nodiscard]] bool Has(const std::string& keyword) const { return cards_.contains(keyword); }
  [[nodiscard]] std::string_view Card(const std::string& keyword) const;
  [[nodiscard]] std::string_view Text(const std::string& keyword) const {
    return CardText(Card(keyword));
  }
  // These also take a number that is in quotes.
  [[nodiscard]] std::optional<double> Number(const std::string& keyword) const;
  [[nodiscard]] std::optional<std::int64_t> Integer(const std::string& keyword) const;

 private:
  std::map<std::string, std::string_view> cards_;
};

}  // namespace sluice::codecs
