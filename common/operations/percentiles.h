#pragma once

#include <array>
#include <cstdint>

#include "common/base/host_device.h"
#include "common/plan/counted.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/ranks.h"

namespace sluice {

// Measures two percentiles of the whole image, as NumPy does. Its output is a table of those two,
// which are NaN where nothing counts.
struct Percentiles {
  // Finds the samples on either side of each, digit by digit. In each round a back end counts the
  // keys by CounterOf, and calls Narrow.
  struct Search {
    static constexpr int kSought = 4;

    unsigned found[kSought];       // The digits so far.
    std::uint64_t ranks[kSought];  // Among the keys that begin with those.
    double parts[2];               // How far each percentile lies from one sample to the next.
    bool empty;

    // Of the round whose digit is the `digit_bits` from `shift` on; negative for a key that no
    // longer matters. Those that are sought in the same place share their counters.
    [[nodiscard]] SLUICE_HOST_DEVICE int CounterOf(unsigned key, int shift, int digit_bits) const {
      for (int i = 0; i < kSought; ++i) {
        const unsigned digit = (key ^ found[i]) >> shift;
        if (digit >> digit_bits == 0) return i << digit_bits | static_cast<int>(digit);
      }
      return -1;
    }

    // For the first round, which has counted all.
    template <class Count>
    SLUICE_HOST_DEVICE void Begin(const Percentiles& wanted, const Count* counts, int digit_bits) {
      std::uint64_t all = 0;
      for (int digit = 0; digit < 1 << digit_bits; ++digit) all += counts[digit];
      empty = all == 0;
      for (int i = 0; i < 2 && !empty; ++i) {
        const double place = wanted.percents[i] / 100 * static_cast<double>(all - 1);
        const auto below = static_cast<std::uint64_t>(place);
        parts[i] = place - static_cast<double>(below);
        ranks[2 * i] = below;
        ranks[2 * i + 1] = below + 1 < all ? below + 1 : below;
      }
    }

    template <class Count>
    SLUICE_HOST_DEVICE void Narrow(const Count* counts, int shift, int digit_bits) {
      // From the last, as each may use the counters of one before it.
      for (int i = kSought - 1; i >= 0 && !empty; --i) {
        const Count* own = counts + CounterOf(found[i], shift, digit_bits);
        unsigned digit = 0;
        for (; ranks[i] >= own[digit]; ++digit) ranks[i] -= own[digit];
        found[i] |= digit << shift;
      }
    }

    [[nodiscard]] SLUICE_HOST_DEVICE float Result(int which, const Keys& keys) const {
      const double below = keys.Value(found[2 * which]);
      const double above = keys.Value(found[2 * which + 1]);
      return empty ? kNaN : static_cast<float>(below + parts[which] * (above - below));
    }
  };

  Counted counted;
  std::array<double, 2> percents{0, 100};

  static constexpr bool kMeasures = true;
  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kMatters};
  static Channels OutputChannels(const Channels& /*input*/) { return {}; }
  static Geometry OutputGeometry(const InputShapes& /*in*/) { return {2, 1}; }
  static Rect InputRect(const InputShapes& in, const Rect& /*output*/) {
    return WholeImage(in.input);
  }
  static ValueChange Values(const ValueChange& /*input*/, const ValueChange& /*second*/) {
    return Computed(std::nullopt);
  }
  static Cost CostOf(const InputShapes& in, const Shape& /*output*/) {
    return {64 * CountSamples(in.input)};
  }

  bool operator==(const Percentiles&) const = default;
};

}  // namespace sluice
