#include "codecs/jpeg/scan.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace sluice::codecs {
namespace {

constexpr std::uint8_t kMarker = 0xFF;
constexpr std::uint8_t kFirstRestart = 0xD0;
constexpr std::uint8_t kEndOfImage = 0xD9;

constexpr std::size_t kMaxScanBytes = std::size_t{128} << 20;
constexpr std::uint32_t kStretchBits = 2048;
constexpr std::uint32_t kRunUpBits = 6144;

// As libjpeg judges it. The code of all ones is reserved, so a full tree is wrong too.
bool IsValid(const HuffmanCode& code) {
  std::size_t symbols = 0;
  std::size_t leaves = 0;
  for (const std::uint8_t count : code.counts) {
    symbols += count;
    leaves = leaves * 2 + count;
  }
  if (symbols > code.symbols.size() || leaves >= std::size_t{1} << kLongestCode) return false;
  return !code.is_dc || std::ranges::all_of(std::span(code.symbols).first(symbols),
                                            [](std::uint8_t symbol) { return symbol < 16; });
}

using Windows = std::array<Stride, kWindows>;

// The first symbol for each window, which ends `known_bits` into bits that start with `prefix`.
Windows FirstSymbols(const HuffmanCode& code, std::uint32_t prefix, int known_bits) {
  Windows strides;
  for (std::uint32_t window = 0; window < kWindows;) {
    const Stride stride = MatchSymbol(code, prefix | window << (32 - known_bits));
    if (stride.code_bits > known_bits) break;
    const std::uint32_t count = std::min(1U << (known_bits - stride.code_bits), kWindows - window);
    std::fill_n(&strides[window], count, stride);
    window += count;
  }
  return strides;
}

// A window of AC codes takes in as many symbols as lie in it.
void FillTable(const HuffmanCode& code, StrideTable& table) {
  const Windows singles = FirstSymbols(code, 0, kWindowBits);
  table.code = code;
  std::ranges::copy(singles, table.strides.begin());
  std::ranges::copy(FirstSymbols(code, kTailStart, kLongestCode), &table.strides[kWindows]);
  if (code.is_dc) return;
  for (std::size_t window = 0; window < singles.size(); ++window) {
    Stride& stride = table.strides[window];
    while (stride.bits > 0 && stride.bits < kWindowBits && stride.advance < kBlockLength) {
      const Stride next = singles[(window << stride.bits) % singles.size()];
      if (next.bits == 0 || stride.bits + next.code_bits > kWindowBits) break;
      stride.lead = stride.advance;
      stride.advance += next.advance;
      stride.bits += next.bits;
    }
  }
}

// The scan without its markers, and without the zero that follows each 0xFF.
struct CodedBits {
  std::vector<std::uint32_t> words;
  std::vector<std::uint32_t> interval_ends;
  std::size_t file_bytes = 0;
};

// Nothing unless the restart markers are in order, and the end of the image follows.
std::optional<CodedBits> Unstuff(std::span<const std::byte> data) {
  const auto* start = reinterpret_cast<const std::uint8_t*>(data.data());
  std::span rest(start, std::min(data.size(), kMaxScanBytes));
  CodedBits coded{.words = std::vector<std::uint32_t>(rest.size() / 4 + 1 + kOverrunWords)};
  auto* bytes = reinterpret_cast<std::uint8_t*>(coded.words.data());
  std::size_t size = 0;
  for (std::uint8_t second = 0; second != kEndOfImage;) {
    const auto* found =
        static_cast<const std::uint8_t*>(std::memchr(rest.data(), kMarker, rest.size()));
    if (found == nullptr || found == &rest.back()) return std::nullopt;
    const std::size_t plain = found - rest.data();
    second = rest[plain + 1];
    const std::size_t kept = plain + (second == 0 ? 1 : 0);
    std::memcpy(bytes + size, rest.data(), kept);
    size += kept;
    rest = rest.subspan(plain + 2);
    if (second == 0) continue;
    if (second != kEndOfImage && second != kFirstRestart + coded.interval_ends.size() % 8)
      return std::nullopt;
    coded.interval_ends.push_back(size * 8);
  }
  coded.words.resize(size / 4 + 1 + kOverrunWords);
  static_assert(std::endian::native == std::endian::little);
  for (std::uint32_t& word : coded.words) word = __builtin_bswap32(word);
  coded.file_bytes = rest.data() - start;
  return coded;
}

std::vector<Stretch> StretchesOf(std::span<const std::uint32_t> interval_ends) {
  std::vector<Stretch> stretches;
  std::uint32_t start = 0;
  for (const std::uint32_t end : interval_ends) {
    // The last seven bits may be padding.
    for (std::uint32_t begin = start; begin + 7 < end; begin += kStretchBits) {
      stretches.push_back({.run_up = begin - std::min(begin - start, kRunUpBits),
                           .begin = begin,
                           .end = std::min(begin + kStretchBits, end - 7)});
    }
    start = end;
  }
  return stretches;
}

// Follows the true walk: by a shortcut where one starts on it, else a unit at a time.
class TrueWalk {
 public:
  TrueWalk(const ScanCodes& codes, std::span<const std::uint32_t> words,
           std::span<const Shortcut> shortcuts)
      : codes_(codes), words_(words), shortcuts_(shortcuts) {}

  // Where `units` end, if they are valid and lie between `at` and `end`.
  std::optional<std::uint32_t> Pass(std::size_t units, std::uint32_t at, std::uint32_t end) {
    while (units > 0) {
      if (at >= end) return std::nullopt;
      const Shortcut next = From(at, units);
      if (next.units == 0 || next.to > end) return std::nullopt;
      at = next.to;
      units -= next.units;
    }
    return at;
  }

 private:
  Shortcut From(std::uint32_t at, std::size_t most_units) {
    while (!shortcuts_.empty() && shortcuts_.front().from <= at) {
      const Shortcut shortcut = shortcuts_.front();
      shortcuts_ = shortcuts_.subspan(1);
      if (shortcut.from == at && shortcut.units > 0 && shortcut.units <= most_units)
        return shortcut;
    }
    return WalkUnits(codes_, words_.data(), at, at + 1);
  }

  const ScanCodes& codes_;
  std::span<const std::uint32_t> words_;
  std::span<const Shortcut> shortcuts_;
};

}  // namespace

std::optional<std::size_t> WholeScanBytes(std::span<const std::byte> data, const ScanLayout& layout,
                                          const StretchWalker& walk) {
  const std::size_t interval = layout.restart_interval > 0 ? layout.restart_interval : layout.units;
  const std::optional<CodedBits> coded = Unstuff(data);
  if (!coded || coded->interval_ends.size() != (layout.units + interval - 1) / interval ||
      !std::ranges::all_of(layout.codes, IsValid)) {
    return std::nullopt;
  }
  ScanCodes codes{.luma_blocks = layout.luma_blocks, .blocks = layout.blocks};
  for (std::size_t i = 0; i < layout.codes.size(); ++i) FillTable(layout.codes[i], codes.tables[i]);

  const std::vector<Shortcut> shortcuts =
      walk(codes, coded->words, StretchesOf(coded->interval_ends));
  TrueWalk true_walk(codes, coded->words, shortcuts);
  std::size_t left = layout.units;
  std::uint32_t start = 0;
  for (const std::uint32_t end : coded->interval_ends) {
    const std::size_t units = std::min(left, interval);
    left -= units;
    const std::optional<std::uint32_t> reached = true_walk.Pass(units, start, end);
    // Some cameras pad the end of a scan.
    if (!reached || (left > 0 && end - *reached >= 8)) return std::nullopt;
    start = end;
  }
  return coded->file_bytes;
}

}  // namespace sluice::codecs
