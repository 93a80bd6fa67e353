#include <array>
#include <utility>

#include "codecs/outline_table.h"
#include "codecs/support/boxes.h"
#include "codecs/support/file_fields.h"

namespace sluice::codecs {
namespace {

// The size follows the codestream's signature, in fields of a few bits.
void OutlineJxlSize(std::string_view stream, Outline& outline) {
  std::size_t at = 16;
  const auto take = [&](int bits) {
    std::uint64_t value = 0;
    for (int i = 0; i < bits; ++i, ++at) {
      value |= (FileFields{stream}.Number(at / 8, 1) >> at % 8 & 1) << i;
    }
    return value;
  };
  const bool in_eighths = take(1) != 0;
  const auto side = [&] {
    return in_eighths ? 8 * (take(5) + 1) : take(std::array{9, 13, 18, 30}.at(take(2))) + 1;
  };
  const std::uint64_t height = side();
  constexpr std::pair<int, int> kRatios[] = {{1, 1},  {12, 10}, {4, 3}, {3, 2},
                                             {16, 9}, {5, 4},   {2, 1}};
  const std::uint64_t ratio = take(3);
  outline = {ratio == 0 ? side() : height * kRatios[ratio - 1].first / kRatios[ratio - 1].second,
             height};
}

}  // namespace

// Results are always in boxes, as only those state a length.
void OutlineJxl(std::string_view file, Outline& outline) {
  if (file[0] != '\0') return OutlineJxlSize(file, outline);
  bool ended = false;
  std::string_view rest = file;
  while (const std::optional<Box> box = TakeBox(rest)) {
    if (box->type != "jxlc" && box->type != "jxlp") continue;
    // A part begins with its number, whose top bit marks the last.
    const bool part = box->type == "jxlp";
    if (outline.width == 0) OutlineJxlSize(box->content.substr(part ? 4 : 0), outline);
    ended = !part || FileFields{box->content}.Number(0, 1) >= 0x80;
  }
  outline.whole = ended && rest.empty() && !EndsInZeros(file);
}

}  // namespace sluice::codecs
