#include "codecs/jpeg/scan.h"

#include <algorithm>
#include <cstring>

#include "common/base/arithmetic.h"

namespace sluice::codecs {
namespace {

constexpr std::uint8_t kMarker = 0xFF;
constexpr std::uint8_t kFirstRestart = 0xD0;
constexpr std::uint8_t kEndOfImage = 0xD9;

constexpr std::size_t kMaxScanBytes = std::size_t{128} << 20;

// Whether libjpeg would accept the table. The code of all ones is reserved, so a full tree is wrong
// too.
bool IsValid(const jpeg::HuffmanCode& code, bool is_dc) {
  std::size_t symbols = 0;
  std::size_t leaves = 0;
  for (const std::uint8_t count : code.counts) {
    symbols += count;
    leaves = leaves * 2 + count;
  }
  if (symbols > code.symbols.size() || leaves >= std::size_t{1} << kLongestHuffmanCode)
    return false;
  return !is_dc || std::ranges::all_of(std::span(code.symbols).first(symbols),
                                       [](std::uint8_t symbol) { return symbol < 16; });
}

struct BlockCounter {
  void Dc(unsigned /*component*/, int /*difference*/) {}
  void Ac(unsigned /*place*/, int /*value*/) {}
  void Fail() { sound = false; }
  bool EndBlock(bool restarts) { return --left > 0 && !restarts; }

  std::uint32_t left;
  bool sound = true;
};

}  // namespace

bool PlainScan::Unstuff(std::span<const std::byte> data) {
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (!IsValid(codes[i], i % 2 == 0)) return false;
  }
  const auto* start = reinterpret_cast<const std::uint8_t*>(data.data());
  std::span rest(start, std::min(data.size(), kMaxScanBytes));
  words.resize(rest.size() / 4 + jpeg::Scan::kOverrunWords);
  auto* bytes = reinterpret_cast<std::uint8_t*>(words.data());
  std::size_t size = 0;
  for (std::uint8_t second = 0; second != kEndOfImage;) {
    const auto* found =
        static_cast<const std::uint8_t*>(std::memchr(rest.data(), kMarker, rest.size()));
    if (found == nullptr || found == &rest.back()) return false;
    const std::size_t plain = found - rest.data();
    second = rest[plain + 1];
    const std::size_t kept = plain + (second == 0 ? 1 : 0);
    std::memcpy(bytes + size, rest.data(), kept);
    size += kept;
    rest = rest.subspan(plain + 2);
    if (second == 0) continue;
    if (second != kEndOfImage && second != kFirstRestart + interval_ends.size() % 8) return false;
    if (size * 8 == (interval_ends.empty() ? 0 : interval_ends.back())) return false;
    interval_ends.push_back(size * 8);
  }
  words.resize(size / 4 + jpeg::Scan::kOverrunWords);
  file_bytes = rest.data() - start;
  return interval_ends.size() == DivideUp(layout.across() * layout.down(), restart_interval);
}

std::optional<WholeScan> ValidateScan(const PlainScan& plain) {
  std::array<jpeg::DecodingTable, 4> tables{};
  for (std::size_t i = 0; i < tables.size(); ++i) tables[i].Build(Team<32>(0), plain.codes[i]);
  const jpeg::Scan scan{plain.layout, plain.words.data(), plain.interval_ends.data(),
                        static_cast<std::uint32_t>(plain.interval_ends.size())};
  std::uint32_t left = plain.layout.all_blocks();
  std::uint32_t start = 0;
  for (const std::uint32_t end : plain.interval_ends) {
    BlockCounter counter{std::min(left, plain.restart_interval * plain.layout.blocks())};
    left -= counter.left;
    const std::uint32_t reached = scan.Walk(tables.data(), {start, 0}, end, counter).bit;
    if (!counter.sound || counter.left > 0 || (left > 0 && end - reached >= 8)) break;
    start = end;
    if (left > 0) continue;
    const unsigned ones = (1U << (end - reached) % 8) - 1;
    const unsigned last_byte = plain.words[reached / 32] >> reached % 32 / 8 * 8;
    return WholeScan{(end - reached) / 8, (last_byte & ones) == ones};
  }
  return std::nullopt;
}

}  // namespace sluice::codecs
