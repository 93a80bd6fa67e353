#include <algorithm>
#include <cmath>
#include <utility>

#include "codecs/outline_table.h"
#include "codecs/support/file_fields.h"
#include "common/base/text.h"

namespace sluice::codecs {

void OutlinePnm(std::string_view file, Outline& outline) {
  std::size_t at = 2;
  const auto next_number = [&] {
    constexpr std::string_view kBlanks = " \t\r\n";
    while (file.at(at = file.find_first_not_of(kBlanks, at)) == '#') at = file.find('\n', at);
    const std::size_t start = std::exchange(at, file.find_first_of(kBlanks, at));
    return std::min(std::abs(ParseNumber(file.substr(start, at - start)).value_or(0)), 1e18);
  };
  const char kind = file[1];
  outline.width = static_cast<std::uint64_t>(next_number());
  outline.height = static_cast<std::uint64_t>(next_number());
  outline.channels = kind == '6' || kind == 'F' ? 3 : 1;
  if (kind < '5') return;  // Text and bitmaps are not written.
  const int integer_bytes = next_number() > 255 ? 2 : 1;
  outline.whole = HoldsBytes(file, at, 1 + SamplesOf(outline) * (kind > '6' ? 4 : integer_bytes));
}

}  // namespace sluice::codecs
