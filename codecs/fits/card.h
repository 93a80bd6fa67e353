#pragma once

#include <cstddef>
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

// As it is written, and in lower case.
std::string CardName(std::string_view card);
std::string CardKeyword(std::string_view card);
// Nothing where the value is not a number.
std::optional<double> CardNumber(std::string_view card);
// With the space and slash before it. Empty where there is none.
std::string CardComment(std::string_view card);

}  // namespace sluice::codecs
