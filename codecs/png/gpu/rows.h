#pragma once

#include <cstdint>

#include "codecs/png/row_filter.h"

// The kernels between pixels and a PNG's filtered rows, each of which starts with its filter.
namespace sluice::codecs::png {

struct Rows {
  std::uint8_t* pixels;
  std::uint8_t* filtered;  // From Scratch.
  std::uint32_t height;
  std::uint32_t row_bytes;
  unsigned pixel_bytes;
  unsigned swap;  // As in Row.
};

struct FilterJob : Rows {
  static constexpr unsigned kLanes = 256;
  struct Shared {};

  [[nodiscard]] unsigned teams() const { return height; }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& /*shared*/) const {
    const std::uint8_t* in = pixels + team.index() * row_bytes;
    const Row row{in, team.index() > 0 ? in - row_bytes : nullptr, row_bytes, pixel_bytes, swap};
    const Filter filter = row.Choose(team);
    std::uint8_t* out = filtered + team.index() * (row_bytes + 1);
    team.For(row_bytes + 1, [&](unsigned i) {
      out[i] = i == 0 ? static_cast<std::uint8_t>(filter) : row.Filtered(filter, i - 1);
    });
  }
};

// A pixel needs those to its left and above it. So each lane has a row, goes along it in units of
// four pixels, and stays one unit behind the lane above.
struct UnfilterJob : Rows {
  static constexpr unsigned kLanes = 256;
  static constexpr unsigned kMostWords = 8;

  struct Shared {
    // What each lane made in the last two steps, and what it makes in this one.
    std::uint32_t units[3][kMostWords][kLanes];
  };

  std::uint32_t* doubt;

  [[nodiscard]] static unsigned teams() { return 1; }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& shared) const {
    team.For(height, [&](unsigned y) {
      if (filtered[y * (row_bytes + 1)] > kPaeth) SetBits(*doubt, 1);
    });
    if (pixel_bytes == 1) Sweep<1>(team, shared);
    if (pixel_bytes == 2) Sweep<2>(team, shared);
    if (pixel_bytes == 3) Sweep<3>(team, shared);
    if (pixel_bytes == 4) Sweep<4>(team, shared);
    if (pixel_bytes == 6) Sweep<6>(team, shared);
    if (pixel_bytes == 8) Sweep<8>(team, shared);
  }

  // A unit has as many words as a pixel has bytes.
  template <unsigned kWords>
  SLUICE_HOST_DEVICE void Sweep(const Team<kLanes>& team, Shared& shared) const {
    const unsigned units = (row_bytes + 4 * kWords - 1) / (4 * kWords);
    for (unsigned top = 0; top < height; top += kLanes) {
      const unsigned rows = Lesser(height - top, +kLanes);
      for (unsigned step = 0; step + 1 < units + rows; ++step) {
        team.Each([&](unsigned lane) {
          if (lane < rows && step - lane < units) Unit<kWords>(shared, top + lane, lane, step);
        });
      }
    }
  }

  // Both arrays hold the unit before, and then this one.
  template <unsigned kWords>
  SLUICE_HOST_DEVICE void LoadNeighbours(const Shared& shared, unsigned y, unsigned lane,
                                         unsigned step, std::uint32_t* own,
                                         std::uint32_t* up) const {
    const auto& last = shared.units[(step + 2) % 3];
    const auto& before_last = shared.units[(step + 1) % 3];
    SLUICE_UNROLL
    for (unsigned i = 0; i < kWords; ++i) {
      own[i] = step > lane ? last[i][lane] : 0;
      up[i] = step > lane && lane > 0 ? before_last[i][lane - 1] : 0;
      up[kWords + i] = lane > 0 ? last[i][lane - 1] : 0;
    }
    if (lane > 0 || y == 0) return;
    SLUICE_UNROLL
    for (unsigned i = 3 * kWords; i < 8 * kWords; ++i) {
      const std::uint32_t at = 4 * kWords * (step - 1) + i;  // Before the row, it wraps round.
      if (at < row_bytes) up[i / 4] |= std::uint32_t{pixels[(y - 1) * row_bytes + at]} << i % 4 * 8;
    }
  }

  template <unsigned kWords>
  SLUICE_HOST_DEVICE void Unit(Shared& shared, unsigned y, unsigned lane, unsigned step) const {
    const std::uint32_t x = 4 * kWords * (step - lane);
    const std::uint8_t* in = filtered + y * (row_bytes + 1);
    const unsigned filter = *in;
    std::uint32_t differences[kWords];
    SLUICE_UNROLL
    for (unsigned i = 0; i < kWords; ++i) {
      const std::uint32_t word = LoadWord(in + 1 + x + 4 * i);
      differences[i] = swap != 0 ? (word & 0x00FF00FF) << 8 | (word >> 8 & 0x00FF00FF) : word;
    }
    std::uint32_t own[2 * kWords] = {};
    std::uint32_t up[2 * kWords];
    LoadNeighbours<kWords>(shared, y, lane, step, own, up);
    const auto byte = [](const std::uint32_t* words, unsigned i) {
      return static_cast<int>(words[i / 4] >> i % 4 * 8 & 255);
    };
    SLUICE_UNROLL
    for (unsigned i = 4 * kWords; i < 8 * kWords; ++i) {
      const int guess = Predict(filter, byte(own, i - kWords), byte(up, i), byte(up, i - kWords));
      own[i / 4] |= ((byte(differences, i - 4 * kWords) + guess) & 255U) << i % 4 * 8;
    }
    std::uint8_t* out = pixels + y * row_bytes + x;
    const bool whole = y * row_bytes % 4 == 0 && x + 4 * kWords <= row_bytes;
    SLUICE_UNROLL
    for (unsigned i = 0; i < kWords; ++i) {
      shared.units[step % 3][i][lane] = own[kWords + i];
      if (whole) reinterpret_cast<std::uint32_t*>(out)[i] = own[kWords + i];
    }
    if (whole) return;
    SLUICE_UNROLL
    for (unsigned i = 0; i < 4 * kWords; ++i) {
      if (x + i < row_bytes) out[i] = byte(own, 4 * kWords + i);
    }
  }
};

}  // namespace sluice::codecs::png
