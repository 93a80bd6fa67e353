#include "codecs/fits/tile_codes.h"

#include <algorithm>

#include "codecs/support/file_view.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

Error DamagedTile() {
  return Corrupt(formats::kFits, "one of its compressed tiles is damaged or incomplete");
}

// After the first number come differences, in blocks. A block says how many low bits of each it
// stores as they are, and has the rest in unary.
void DecodeRice(std::string_view tile, std::size_t count, std::size_t block_size, int bytes,
                const TakeTileNumber& take) {
  const int width = 8 * bytes;
  const int code_bits = std::countr_zero(static_cast<unsigned>(width));
  const int verbatim = bytes == 4 ? 25 : width - 2;
  TileBits bits(tile);
  std::uint32_t number = bits.Take(width);
  while (count > 0) {
    const int low_bits = static_cast<int>(bits.Take(code_bits)) - 1;  // -1: no differences.
    if (low_bits > verbatim) throw DamagedTile();
    for (std::size_t left = std::min(block_size, count); left > 0; --left, --count) {
      std::uint32_t folded = 0;  // Odd for a step down.
      if (low_bits == verbatim) {
        folded = bits.Take(width);
      } else if (low_bits >= 0) {
        folded = bits.TakeUnary() << low_bits;
        folded |= bits.Take(low_bits);
      }
      number += folded % 2 == 0 ? folded / 2 : ~(folded / 2);
      const auto wide = static_cast<std::int32_t>(number << (32 - width)) >> (32 - width);
      take(bytes == 1 ? wide & 0xFF : wide);
    }
  }
}

// A list of 16-bit instructions, which change a level or write runs of it and of zeros.
void DecodePlio(std::string_view tile, std::size_t count, const TakeTileNumber& take) {
  enum Instruction { kZeros, kSet, kRaise, kLower, kRun, kZerosThenOne, kRaiseOne, kLowerOne };
  const auto word = [&](std::size_t at) {
    if (2 * at + 2 > tile.size()) throw DamagedTile();
    return AsNumber(tile.substr(2 * at, 2), std::endian::big);
  };
  const auto write = [&](std::uint32_t number, std::size_t times) {
    for (; times > 0 && count > 0; --times, --count) take(static_cast<std::int32_t>(number));
  };
  // The old header has the list's length where the new one has a negative version.
  const bool old = static_cast<std::int16_t>(word(2)) > 0;
  const std::size_t length = old ? word(2) : word(3) + (word(4) << 15);
  std::uint32_t level = 1;
  for (std::size_t at = old ? 3 : word(1); at < length && count > 0; ++at) {
    const std::uint32_t instruction = word(at) >> 12;
    const std::uint32_t amount = word(at) & 0xFFF;
    if (instruction > kLowerOne) throw DamagedTile();
    if (instruction == kSet) level = word(++at) << 12 | amount;
    if (instruction == kRaise || instruction == kRaiseOne) level += amount;
    if (instruction == kLower || instruction == kLowerOne) level -= amount;
    if (instruction == kZeros) write(0, amount);
    if (instruction == kRun) write(level, amount);
    if (instruction == kZerosThenOne) write(0, std::max(amount, 1U) - 1);
    if (instruction >= kZerosThenOne) write(level, 1);
  }
  write(0, count);
}

}  // namespace sluice::codecs
