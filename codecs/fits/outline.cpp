#include <algorithm>
#include <cmath>

#include "codecs/outline_table.h"
#include "codecs/support/file_fields.h"
#include "common/base/text.h"

namespace sluice::codecs {

void OutlineFits(std::string_view file, Outline& outline) {
  constexpr std::size_t kCard = 80;
  constexpr std::size_t kBlock = 2880;
  const FileFields fields{file};
  double bits = 0;
  std::size_t at = 0;
  // A header without an image has no data either, so the next one follows it.
  for (bool ended = false; !ended; at += kCard) {
    const std::string_view card = fields.Text(at, kCard);
    const std::string_view key = Trim(card.substr(0, 8));
    const std::string_view value = card.substr(10, card.substr(10).find('/'));
    const double number = std::min(std::abs(ParseNumber(value).value_or(0)), 1e9);
    const auto length = static_cast<std::uint64_t>(number);
    if (key == "BITPIX") bits = number;
    if (key == "NAXIS1") outline.width = length;
    if (key == "NAXIS2") outline.height = length;
    if (key.starts_with("NAXIS") && key > "NAXIS2") {
      outline.channels = std::min<std::uint64_t>(outline.channels * length, 1 << 30);
    }
    // A table's axes are not those of a picture.
    if (key == "XTENSION" && value.find("IMAGE") == std::string_view::npos) return;
    ended = key == "END" && outline.width > 0;
  }
  const std::size_t data = (at + kBlock - 1) / kBlock * kBlock;
  outline.whole =
      file.size() % kBlock == 0 && HoldsBytes(file, data, SamplesOf(outline) * bits / 8);
}

}  // namespace sluice::codecs
