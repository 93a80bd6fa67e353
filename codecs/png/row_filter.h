#pragma once

#include <cstdint>

#include "codecs/gpu/team.h"

// PNG's row filters, for the CPU and a GPU. A filter stores each byte as its difference from a
// prediction by the bytes to the left, above, and above left.
namespace sluice::codecs::png {

enum Filter : unsigned { kNone, kSub, kUp, kAverage, kPaeth };

// Whichever of the three is nearest to left + up - corner. `T` is a signed number of 16 bits or
// more, or a vector of them. Few of its steps depend on `left`, which a decoder has only just
// found.
template <class T>
constexpr T PredictPaeth(T left, T up, T corner) {
  const T pivot = corner + corner + corner - up - left;
  const T low = left < up ? left : up;
  const T high = left < up ? up : left;
  return pivot > low ? (high > pivot ? corner : low) : high;
}

constexpr int Predict(unsigned filter, int left, int up, int corner) {
  const int plain = (filter == kSub ? left : 0) + (filter == kUp ? up : 0);
  const int mixed = filter == kAverage ? (left + up) / 2 : PredictPaeth(left, up, corner);
  return filter < kAverage ? plain : mixed;
}

// A row of pixels that is being written. PNG has the high byte of a sample first.
struct Row {
  const std::uint8_t* bytes;
  const std::uint8_t* above;  // Null for the first.
  std::uint32_t length;
  unsigned pixel_bytes;
  unsigned swap;  // One for 16-bit samples.

  [[nodiscard]] constexpr std::uint8_t Filtered(unsigned filter, std::uint32_t stored_at) const {
    const std::uint32_t at = stored_at ^ swap;
    const bool inner = at >= pixel_bytes;
    const int left = inner ? bytes[at - pixel_bytes] : 0;
    const int up = above != nullptr ? above[at] : 0;
    const int corner = inner && above != nullptr ? above[at - pixel_bytes] : 0;
    return bytes[at] - Predict(filter, left, up, corner);
  }

  // The filter whose differences are least, by up to about a thousand of them.
  template <unsigned kLanes>
  [[nodiscard]] SLUICE_HOST_DEVICE Filter Choose(const Team<kLanes>& team) const {
    constexpr int kSumBits = 21;
    const std::uint32_t step = 6 * (length / 4096) + 1;  // So that it meets every byte of a pixel.
    const std::uint64_t sums = team.Sum([&](unsigned lane) {
      const auto size = [&](Filter filter, std::uint32_t at) {
        const int difference = Filtered(filter, at);
        return static_cast<std::uint64_t>(Lesser(difference, 256 - difference));
      };
      std::uint64_t own = 0;
      for (std::uint32_t at = lane * step; at < length; at += kLanes * step) {
        own += size(kPaeth, at) | size(kSub, at) << kSumBits | size(kAverage, at) << 2 * kSumBits;
      }
      return own;
    });
    const auto sum = [&](int index) { return (sums >> index * kSumBits) % (1 << kSumBits); };
    if (sum(0) <= Lesser(sum(1), sum(2))) return kPaeth;
    return sum(1) <= sum(2) ? kSub : kAverage;
  }
};

}  // namespace sluice::codecs::png
