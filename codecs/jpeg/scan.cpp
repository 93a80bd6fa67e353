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
constexpr std::uint32_t kSegmentBits = 2048;
constexpr std::uint32_t kSyncBits = 6144;

// Whether libjpeg would accept the table. The code of all ones is reserved, so a full tree is wrong
// too.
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

using Windows = std::array<HuffmanStep, kWindows>;

// The step over the first symbol, for each value of a window. The window follows the bits of
// `prefix`, and ends `known_bits` from the start.
Windows FirstSymbols(const HuffmanCode& code, std::uint32_t prefix, int known_bits) {
  Windows steps;
  for (std::uint32_t window = 0; window < kWindows;) {
    const HuffmanStep step = MatchSymbol(code, prefix | window << (32 - known_bits));
    if (step.code_bits > known_bits) break;
    const std::uint32_t count = std::min(1U << (known_bits - step.code_bits), kWindows - window);
    std::fill_n(&steps[window], count, step);
    window += count;
  }
  return steps;
}

// An entry for AC codes steps over as many symbols as lie in its window.
void FillTable(const HuffmanCode& code, StepTable& table) {
  const Windows singles = FirstSymbols(code, 0, kWindowBits);
  table.code = code;
  std::ranges::copy(singles, table.steps.begin());
  std::ranges::copy(FirstSymbols(code, kTailStart, kLongestCode), &table.steps[kWindows]);
  if (code.is_dc) return;
  for (std::size_t window = 0; window < singles.size(); ++window) {
    HuffmanStep& step = table.steps[window];
    while (step.bits > 0 && step.bits < kWindowBits && step.advance < kBlockLength) {
      const HuffmanStep next = singles[(window << step.bits) % singles.size()];
      if (next.bits == 0 || step.bits + next.code_bits > kWindowBits) break;
      step.lead = step.advance;
      step.advance += next.advance;
      step.bits += next.bits;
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

std::vector<ScanSegment> SplitIntoSegments(std::span<const std::uint32_t> interval_ends) {
  std::vector<ScanSegment> segments;
  std::uint32_t start = 0;
  for (const std::uint32_t end : interval_ends) {
    // The last seven bits may be padding.
    for (std::uint32_t begin = start; begin + 7 < end; begin += kSegmentBits) {
      segments.push_back({.sync_start = begin - std::min(begin - start, kSyncBits),
                          .begin = begin,
                          .end = std::min(begin + kSegmentBits, end - 7)});
    }
    start = end;
  }
  return segments;
}

// Walks the scan from its start. It skips a segment's whole run where that begins at the position
// reached, and otherwise steps over one MCU at a time.
class SequentialWalk {
 public:
  SequentialWalk(const ScanCodes& codes, std::span<const std::uint32_t> words,
                 std::span<const McuRun> runs)
      : codes_(codes), words_(words), runs_(runs) {}

  // Steps over that many MCUs from `at`, and returns where they end. Nothing if one is invalid, or
  // reaches past `end`.
  std::optional<std::uint32_t> Pass(std::size_t mcus, std::uint32_t at, std::uint32_t end) {
    while (mcus > 0) {
      if (at >= end) return std::nullopt;
      const McuRun next = From(at, mcus);
      if (next.mcus == 0 || next.to > end) return std::nullopt;
      at = next.to;
      mcus -= next.mcus;
    }
    return at;
  }

 private:
  McuRun From(std::uint32_t at, std::size_t most_mcus) {
    while (!runs_.empty() && runs_.front().from <= at) {
      const McuRun run = runs_.front();
      runs_ = runs_.subspan(1);
      if (run.from == at && run.mcus > 0 && run.mcus <= most_mcus) return run;
    }
    return WalkMcus(codes_, words_.data(), at, at + 1);
  }

  const ScanCodes& codes_;
  std::span<const std::uint32_t> words_;
  std::span<const McuRun> runs_;
};

}  // namespace

std::optional<WholeScan> ValidateScan(std::span<const std::byte> data, const ScanLayout& layout,
                                      const SegmentWalker& walk) {
  const std::size_t interval = layout.restart_interval > 0 ? layout.restart_interval : layout.mcus;
  const std::optional<CodedBits> coded = Unstuff(data);
  if (!coded || coded->interval_ends.size() != (layout.mcus + interval - 1) / interval ||
      !std::ranges::all_of(layout.codes, IsValid)) {
    return std::nullopt;
  }
  ScanCodes codes{.luma_blocks = layout.luma_blocks, .blocks = layout.blocks};
  for (std::size_t i = 0; i < layout.codes.size(); ++i) FillTable(layout.codes[i], codes.tables[i]);

  const std::vector<McuRun> runs =
      walk(codes, coded->words, SplitIntoSegments(coded->interval_ends));
  SequentialWalk sequential(codes, coded->words, runs);
  std::size_t left = layout.mcus;
  std::uint32_t start = 0;
  std::uint32_t last = 0;
  for (const std::uint32_t end : coded->interval_ends) {
    const std::size_t mcus = std::min(left, interval);
    left -= mcus;
    const std::optional<std::uint32_t> reached = sequential.Pass(mcus, start, end);
    if (!reached || (left > 0 && end - *reached >= 8)) return std::nullopt;
    start = end;
    last = *reached;
  }
  const std::uint32_t ones = (1U << (start - last) % 8) - 1;
  const std::uint32_t last_byte = coded->words[last / 32] >> (24 - last % 32 / 8 * 8);
  return WholeScan{coded->file_bytes, (start - last) / 8, (last_byte & ones) == ones};
}

}  // namespace sluice::codecs
