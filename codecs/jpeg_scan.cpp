#include "codecs/jpeg_scan.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace sluice::codecs {
namespace {

constexpr unsigned kBlockLength = 64;
constexpr unsigned kEndOfBlock = 128;  // An advance that no run of coefficients comes to.
constexpr int kLongestCode = 16;
constexpr int kWindowBits = 11;

// Past the data, a walk may read one unit of the longest codes before it notices.
constexpr std::size_t kOverrunBytes = 10 * kBlockLength * 4 + 16;

constexpr std::uint8_t kMarker = 0xFF;
constexpr std::uint8_t kFirstRestart = 0xD0;
constexpr std::uint8_t kEndOfImage = 0xD9;

// One or more symbols, with the bits of their values.
struct alignas(4) Step {
  std::uint8_t bits = 0;             // Zero: no valid code.
  std::uint8_t advance = 0;          // Through the block's coefficients.
  std::uint8_t lead = kBlockLength;  // The advance before the last symbol.
};

// Skips the symbols of one code: as many at once as lie in a window of bits.
class Skipper {
 public:
  Skipper(const HuffmanCode& code, bool is_dc) : code_(code), is_dc_(is_dc) {
    std::array<Step, 1 << kWindowBits> singles;
    for (std::size_t window = 0; window < singles.size();) {
      const auto [step, length] = Match(std::uint64_t{window} << (64 - kWindowBits));
      if (length > kWindowBits) break;
      const std::size_t count = std::size_t{1} << (kWindowBits - length);
      std::fill_n(&singles[window], count, step);
      std::fill_n(&lengths_[window], count, length);
      window += count;
    }
    for (std::size_t window = 0; window < singles.size(); ++window) {
      Step step = singles[window];
      while (!is_dc && step.bits > 0 && step.bits < kWindowBits && step.advance < kBlockLength) {
        const std::size_t rest = (window << step.bits) % singles.size();
        const Step next = singles[rest];
        if (next.bits == 0 || step.bits + lengths_[rest] > kWindowBits) break;
        step.lead = step.advance;
        step.advance += next.advance;
        step.bits += next.bits;
      }
      steps_[window] = step;
    }
  }

  // `bits` has the next ones at its top. `position` is the block's next coefficient.
  [[nodiscard]] Step Next(std::uint64_t bits, unsigned position) const {
    const Step step = steps_[bits >> (64 - kWindowBits)];
    if (position + step.lead < kBlockLength) [[likely]]
      return step;
    return Match(bits).step;  // A long code, or the block may end within the window.
  }

 private:
  struct Matched {
    Step step;
    int length = kLongestCode + 1;
  };

  [[nodiscard]] Matched Match(std::uint64_t bits) const {
    std::uint64_t first_code = 0;
    std::size_t first_symbol = 0;
    for (int length = 1; length <= kLongestCode; ++length) {
      const std::uint64_t index = (bits >> (64 - length)) - first_code;
      const std::uint8_t count = code_.counts[length - 1];
      if (index < count) return {StepOf(code_.symbols[first_symbol + index], length), length};
      first_code = (first_code + count) << 1;
      first_symbol += count;
    }
    return {};
  }

  [[nodiscard]] Step StepOf(std::uint8_t symbol, int length) const {
    const auto step = [&](int value_bits, unsigned advance) {
      return Step{static_cast<std::uint8_t>(length + value_bits),
                  static_cast<std::uint8_t>(advance), 0};
    };
    if (is_dc_) return symbol <= 11 ? step(symbol, 1) : Step{};
    const int zeros = symbol >> 4;
    const int value_bits = symbol & 15;
    if (symbol == 0) return step(0, kEndOfBlock);
    if (value_bits > 10 || (value_bits == 0 && zeros != 15)) return {};
    return step(value_bits, zeros + 1);
  }

  const HuffmanCode& code_;
  bool is_dc_;
  std::array<Step, 1 << kWindowBits> steps_;
  std::array<std::uint8_t, 1 << kWindowBits> lengths_{};
};

// The code of all ones is reserved, so a full tree is as wrong as an overfull one.
bool IsValid(const HuffmanCode& code) {
  std::size_t symbols = 0;
  std::size_t leaves = 0;
  for (const std::uint8_t count : code.counts) {
    symbols += count;
    leaves = leaves * 2 + count;
  }
  return symbols <= code.symbols.size() && leaves < std::size_t{1} << kLongestCode;
}

struct RunSkippers {
  explicit RunSkippers(const ScanLayout::Run& run)
      : blocks(run.blocks), dc(run.dc, true), ac(run.ac, false) {}

  int blocks;
  Skipper dc;
  Skipper ac;
};

class BitReader {
 public:
  explicit BitReader(const std::uint8_t* data) : start_(data), next_(data) {}

  // At least 56 bits. The load does not depend on the last step, so it costs no latency.
  std::uint64_t Peek() {
    static_assert(std::endian::native == std::endian::little);
    std::uint64_t word = 0;
    std::memcpy(&word, next_, sizeof word);
    bits_ |= __builtin_bswap64(word) >> held_;
    next_ += (63 - held_) / 8;
    held_ |= 56;
    return bits_;
  }
  // What is left of the last Peek.
  [[nodiscard]] std::uint64_t held() const { return bits_; }

  void Skip(unsigned count) {
    bits_ <<= count;
    held_ -= count;
  }
  [[nodiscard]] std::size_t bytes_begun() const { return next_ - start_ - held_ / 8; }

 private:
  const std::uint8_t* start_;
  const std::uint8_t* next_;
  std::uint64_t bits_ = 0;
  unsigned held_ = 0;
};

// A step has at most 27 bits, so one Peek serves two.
bool SkipBlock(const RunSkippers& run, BitReader& reader) {
  unsigned position = 0;
  const auto take = [&](const Skipper& skipper, std::uint64_t bits) {
    const Step step = skipper.Next(bits, position);
    reader.Skip(step.bits);
    position = step.bits == 0 ? kBlockLength + 1 : position + step.advance;
    return position < kBlockLength;
  };
  if (take(run.dc, reader.Peek())) {
    while (take(run.ac, reader.held()) && take(run.ac, reader.Peek())) {
    }
  }
  return position == kBlockLength || position >= kEndOfBlock;
}

// The bytes that `units` take, if they lie within the first `size` of `data`.
std::optional<std::size_t> SkipUnits(std::span<const RunSkippers> runs, std::size_t units,
                                     const std::uint8_t* data, std::size_t size) {
  BitReader reader(data);
  for (std::size_t unit = 0; unit < units; ++unit) {
    for (const RunSkippers& run : runs) {
      for (int block = 0; block < run.blocks; ++block) {
        if (!SkipBlock(run, reader)) return std::nullopt;
      }
    }
    if (reader.bytes_begun() > size) return std::nullopt;
  }
  return reader.bytes_begun();
}

// Moves the coded bytes before the next marker from `rest` to `coded`, without the zero that
// follows each 0xFF. Returns that marker.
std::optional<std::uint8_t> Unstuff(std::span<const std::uint8_t>& rest,
                                    std::vector<std::uint8_t>& coded) {
  coded.clear();
  while (const void* found = std::memchr(rest.data(), kMarker, rest.size())) {
    const std::size_t plain = static_cast<const std::uint8_t*>(found) - rest.data();
    if (plain + 1 == rest.size()) break;
    const std::uint8_t second = rest[plain + 1];
    coded.insert(coded.end(), rest.data(), rest.data() + plain + (second == 0 ? 1 : 0));
    rest = rest.subspan(plain + 2);
    if (second != 0) return second;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> WholeScanBytes(std::span<const std::byte> data,
                                          const ScanLayout& layout) {
  std::vector<RunSkippers> runs;
  runs.reserve(layout.unit.size());
  for (const ScanLayout::Run& run : layout.unit) {
    if (!IsValid(run.dc) || !IsValid(run.ac)) return std::nullopt;
    runs.emplace_back(run);
  }
  std::span rest(reinterpret_cast<const std::uint8_t*>(data.data()), data.size());
  std::vector<std::uint8_t> coded;
  coded.reserve(data.size() + kOverrunBytes);
  const std::size_t interval = layout.restart_interval > 0 ? layout.restart_interval : layout.units;
  for (std::size_t done = 0; done < layout.units; done += interval) {
    const bool last = done + interval >= layout.units;
    const std::uint8_t expected = last ? kEndOfImage : kFirstRestart + done / interval % 8;
    if (Unstuff(rest, coded) != expected) return std::nullopt;
    const std::size_t size = coded.size();
    coded.resize(size + kOverrunBytes);
    const auto used = SkipUnits(runs, std::min(interval, layout.units - done), coded.data(), size);
    // Some cameras pad the end of a scan.
    if (!used || (*used != size && !last)) return std::nullopt;
  }
  return data.size() - rest.size();
}

}  // namespace sluice::codecs
