#pragma once

#include <cstdint>

#include "codecs/jpeg/gpu/dct.h"

namespace sluice::codecs::jpeg {

// Which coefficients a scan holds. With the DC, it has every component, MCU by MCU.
struct Band {
  unsigned component;
  unsigned first;
  unsigned last;

  [[nodiscard]] constexpr bool interleaved() const { return first == 0; }
};

// Packs from the highest bit into words that are zero, and whose ends other lanes share.
class ScanWriter {
 public:
  SLUICE_HOST_DEVICE ScanWriter(std::uint32_t* words, std::uint32_t place)
      : next_(words + place / 32), held_(place % 32) {}

  SLUICE_HOST_DEVICE void Put(std::uint32_t value, unsigned bits) {
    buffer_ = buffer_ << bits | value;
    held_ += bits;
    if (held_ < 32) return;
    held_ -= 32;
    SetBits(*next_++, ReverseBytes(static_cast<std::uint32_t>(buffer_ >> held_)));
  }
  SLUICE_HOST_DEVICE void Finish() {
    if (held_ > 0)
      SetBits(*next_, ReverseBytes(static_cast<std::uint32_t>(buffer_ << (32 - held_))));
  }

 private:
  std::uint32_t* next_;
  std::uint64_t buffer_ = 0;
  unsigned held_;
};

// Codes one scan, with a lane for each block. It runs up to three times: to count the symbols where
// the codes are to be made for them, to measure each team's bits, and to write.
struct EncodeScanJob {
  static constexpr unsigned kLanes = 256;
  static constexpr unsigned kSymbols = 4 * 256;  // Of the tables as in ScanCodes.
  enum Pass : unsigned { kCount, kMeasure, kWrite };

  struct Shared {
    std::uint32_t table[kSymbols];  // Counts or codes.
    std::uint32_t offsets[kLanes];
    std::uint64_t present[kLanes];
  };

  McuLayout layout;
  Band band;
  Pass pass;
  const Coefficients* coefficients;
  const std::uint64_t* present;
  std::uint32_t*
      table;  // For each symbol: its count; or 256 times its code, plus that one's length.
  std::uint32_t* bits_of_teams;
  std::uint32_t* words;
  std::uint32_t most_bits;
  std::uint32_t* bits;  // Of the whole scan. If that is over the most, it is not whole.

  // A scan of one component has only the blocks that the picture reaches.
  [[nodiscard]] constexpr std::uint32_t blocks_across() const {
    return band.component == 0 ? (layout.width + 7) / 8 : layout.across();
  }
  [[nodiscard]] constexpr std::uint32_t blocks() const {
    if (band.interleaved()) return layout.all_blocks();
    return blocks_across() * (band.component == 0 ? (layout.height + 7) / 8 : layout.down());
  }
  [[nodiscard]] constexpr unsigned teams() const { return (blocks() + kLanes - 1) / kLanes; }

  // From a block's place in this scan to that among the coefficients.
  [[nodiscard]] constexpr std::uint32_t IndexOf(std::uint32_t place) const {
    if (band.interleaved()) return place;
    if (band.component > 0)
      return place * layout.blocks() + layout.luma_blocks() + band.component - 1;
    const std::uint32_t x = place % blocks_across();
    const std::uint32_t y = place / blocks_across();
    return (y / layout.luma_down * layout.across() + x / layout.luma_across) * layout.blocks() +
           y % layout.luma_down * layout.luma_across + x % layout.luma_across;
  }

  // A block that only fills its MCU is coded as flat, and like the one before it.
  [[nodiscard]] constexpr bool IsFiller(std::uint32_t index) const {
    const McuLayout::Block block = layout.BlockAt(index);
    return block.component == 0 && (8 * block.x >= layout.width || 8 * block.y >= layout.height);
  }

  [[nodiscard]] SLUICE_HOST_DEVICE int DcDifference(std::uint32_t index) const {
    if (IsFiller(index)) return 0;
    const int own = coefficients[index].values[0];
    const unsigned inner = index % layout.blocks();
    if (index < layout.blocks() && (inner == 0 || inner >= layout.luma_blocks())) return own;
    std::uint32_t before = index - layout.blocks();
    if (inner < layout.luma_blocks())
      before = inner > 0 ? index - 1 : before + layout.luma_blocks() - 1;
    while (IsFiller(before)) --before;
    return own - coefficients[before].values[0];
  }

  // Calls `put(symbol, value, value's bits)` for each symbol of a lane's block.
  template <class Put>
  SLUICE_HOST_DEVICE void Walk(const Shared& shared, std::uint32_t first, unsigned lane,
                               const Put& put) const {
    const unsigned count = Lesser(blocks() - first, +kLanes);
    if (lane >= count) return;
    const std::uint32_t index = IndexOf(first + lane);
    const unsigned dc_table = layout.ComponentOf(index % layout.blocks()) > 0 ? 512 : 0;
    const unsigned ac_table = dc_table + 256;
    const auto put_number = [&](unsigned symbol, int number) {
      const unsigned size = BitWidth(number < 0 ? -number : number);
      put(symbol + size, (number < 0 ? number - 1 : number) & ((1 << size) - 1), size);
    };
    if (band.interleaved()) put_number(dc_table, DcDifference(index));
    unsigned last = band.interleaved() ? 0 : band.first - 1;
    for (std::uint64_t left = shared.present[lane]; left != 0; left &= left - 1) {
      const unsigned place = LowestBit(left);
      for (; place - last > 16; last += 16) put(ac_table + 0xF0, 0, 0);
      put_number(ac_table + 16 * (place - last - 1), coefficients[index].values[place]);
      last = place;
    }
    if (last == band.last) return;
    // In a progressive scan, one symbol ends a block and the empty ones after it.
    unsigned run = 1;
    if (!band.interleaved()) {
      if (lane > 0 && shared.present[lane] == 0 && shared.present[lane - 1] >> band.last == 0)
        return;
      while (lane + run < count && shared.present[lane + run] == 0) ++run;
    }
    const unsigned size = BitWidth(run) - 1;
    put(ac_table + 16 * size, run - (1 << size), size);
  }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    const std::uint32_t first = team.index() * kLanes;
    const std::uint64_t in_band =
        ~std::uint64_t{0} >> (kBlockLength - 1 - band.last) >> band.first << band.first &
        ~std::uint64_t{1};
    team.For(Lesser(blocks() - first, +kLanes), [&](unsigned lane) {
      const std::uint32_t index = IndexOf(first + lane);
      shared.present[lane] = IsFiller(index) ? 0 : present[index] & in_band;
    });
    team.For(kSymbols, [&](unsigned i) { shared.table[i] = pass == kCount ? 0 : table[i]; });
    if (pass == kCount) {
      team.Each([&](unsigned lane) {
        Walk(shared, first, lane,
             [&](unsigned symbol, unsigned, unsigned) { AddTo(shared.table[symbol], 1); });
      });
      team.For(kSymbols, [&](unsigned i) {
        if (shared.table[i] > 0) AddTo(table[i], shared.table[i]);
      });
      return;
    }
    const std::uint32_t own_bits = team.Scan(shared.offsets, [&](unsigned lane) {
      std::uint32_t sum = 0;
      Walk(shared, first, lane, [&](unsigned symbol, unsigned, unsigned size) {
        sum += shared.table[symbol] % 256 + size;
      });
      return sum;
    });
    if (pass == kMeasure) {
      team.One([&] { bits_of_teams[team.index()] = own_bits; });
    } else {
      Write(team, shared, own_bits);
    }
  }

  SLUICE_HOST_DEVICE void Write(const Team<kLanes>& team, const Shared& shared,
                                std::uint32_t own_bits) const {
    const std::uint64_t before = team.Sum([&](unsigned lane) {
      std::uint64_t sum = 0;
      for (unsigned other = lane; other < team.index(); other += kLanes)
        sum += bits_of_teams[other];
      return sum;
    });
    const bool fits = before + own_bits <= most_bits;
    team.Each([&](unsigned lane) {
      if (lane == 0 && team.index() + 1 == teams()) *bits = fits ? before + own_bits : ~0U;
      if (!fits) return;
      ScanWriter writer(words, before + shared.offsets[lane]);
      Walk(shared, team.index() * kLanes, lane,
           [&](unsigned symbol, unsigned value, unsigned size) {
             const std::uint32_t code = shared.table[symbol];
             writer.Put(code / 256 << size | value, code % 256 + size);
           });
      writer.Finish();
    });
  }
};

}  // namespace sluice::codecs::jpeg
