#pragma once

#include <cstdint>

#include "codecs/jpeg/gpu/dct.h"

// From a JPEG's coefficients to its pixels, with libjpeg's arithmetic.
namespace sluice::codecs::jpeg {

// The samples of each component, in whole MCUs, one component after another.
struct Planes {
  McuLayout layout;
  std::uint8_t* samples;

  [[nodiscard]] constexpr std::uint32_t Pitch(unsigned component) const {
    return 8 * layout.across() * (component == 0 ? layout.luma_across : 1);
  }
  [[nodiscard]] constexpr std::uint8_t* Plane(unsigned component) const {
    const std::uint32_t before = component == 0 ? 0 : layout.luma_blocks() + component - 1;
    return samples + before * layout.across() * layout.down() * kBlockLength;
  }
};

struct InverseDctJob : Planes {
  static constexpr unsigned kLanes = 128;
  // No picture has larger numbers. With them, libjpeg's result would depend on its overflows.
  static constexpr int kLargest = 8191;
  struct Shared {};

  const Coefficients* coefficients;
  const std::uint8_t* steps;  // For each component, row by row.
  std::uint32_t* doubt;

  [[nodiscard]] unsigned teams() const { return (layout.all_blocks() + kLanes - 1) / kLanes; }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& /*shared*/) const {
    team.Each([&](unsigned lane) {
      const std::uint32_t index = team.index() * kLanes + lane;
      if (index < layout.all_blocks() && !Transform(index)) SetBits(*doubt, 1);
    });
  }

  SLUICE_HOST_DEVICE static bool AreModest(const int* values) {
    unsigned bits = 0;
    SLUICE_UNROLL
    for (unsigned i = 0; i < kBlockLength; ++i) bits |= values[i] < 0 ? -values[i] : values[i];
    return bits <= kLargest;
  }

  [[nodiscard]] SLUICE_HOST_DEVICE bool Transform(std::uint32_t index) const {
    const McuLayout::Block block = layout.BlockAt(index);
    const Coefficients stored = coefficients[index];
    const std::uint8_t* own_steps = steps + block.component * kBlockLength;
    int values[kBlockLength];
    ForEachCoefficient([&](unsigned zigzag, unsigned natural) {
      values[natural] = stored.values[zigzag] * own_steps[natural];
    });
    if (!AreModest(values)) return false;
    SLUICE_UNROLL
    for (int x = 0; x < 8; ++x) InverseDct<8>(values + x, kFactorBits - kSpareBits);
    if (!AreModest(values)) return false;
    const std::uint32_t pitch = Pitch(block.component);
    std::uint8_t* corner = Plane(block.component) + 8 * (block.y * pitch + block.x);
    SLUICE_UNROLL
    for (int y = 0; y < 8; ++y) {
      InverseDct<1>(values + 8 * y, kFactorBits + kSpareBits + 3);
      std::uint64_t row = 0;
      SLUICE_UNROLL
      for (int x = 0; x < 8; ++x) {
        row |= static_cast<std::uint64_t>(Clamped(values[8 * y + x] + 128, 0, 255)) << 8 * x;
      }
      *reinterpret_cast<std::uint64_t*>(corner + y * pitch) = row;
    }
    return true;
  }
};

struct ColourJob : Planes {
  static constexpr unsigned kLanes = 256;
  static constexpr unsigned kRows = 8;
  struct Shared {};

  std::uint8_t* pixels;

  [[nodiscard]] constexpr unsigned teams_across() const {
    return (layout.width + kLanes - 1) / kLanes;
  }
  [[nodiscard]] unsigned teams() const {
    return teams_across() * ((layout.height + kRows - 1) / kRows);
  }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& /*shared*/) const {
    const std::uint32_t top = team.index() / teams_across() * kRows;
    const std::uint32_t pitch = Pitch(0);
    const std::uint8_t* blues = Plane(1);
    const std::uint8_t* reds = layout.components > 1 ? Plane(2) : nullptr;
    team.Each([&](unsigned lane) {
      const std::uint32_t x = team.index() % teams_across() * kLanes + lane;
      if (x >= layout.width) return;
      for (std::uint32_t y = top; y < Lesser(top + kRows, layout.height); ++y) {
        const int luma = samples[y * pitch + x];
        std::uint8_t* out = pixels + (y * layout.width + x) * layout.components;
        if (reds == nullptr) {
          *out = luma;
          continue;
        }
        const int blue = Upsampled(blues, pitch >> (layout.luma_across - 1), x, y) - 128;
        const int red = Upsampled(reds, pitch >> (layout.luma_across - 1), x, y) - 128;
        const auto colour = [&](int shift) { return Clamped(luma + Descaled(shift, 16), 0, 255); };
        out[0] = colour(red * Fixed(1.402, 16));
        out[1] = colour(-blue * Fixed(0.34414, 16) - red * Fixed(0.71414, 16));
        out[2] = colour(blue * Fixed(1.772, 16));
      }
    });
  }

  // The second nearest of the samples that stand for two pixels each, along a side of that length.
  static constexpr std::uint32_t Farther(std::uint32_t pixel, std::uint32_t side) {
    if (pixel % 2 != 0) return Lesser(pixel + 1, side - 1) / 2;
    return pixel > 0 ? pixel / 2 - 1 : 0;
  }

  // Three parts of the nearest sample and one of the next. Neighbours round in opposite ways.
  [[nodiscard]] SLUICE_HOST_DEVICE int Upsampled(const std::uint8_t* plane, std::uint32_t pitch,
                                                 std::uint32_t x, std::uint32_t y) const {
    const bool tall = layout.luma_down == 2;
    const auto column = [&](std::uint32_t at) -> int {
      if (!tall) return plane[y * pitch + at];
      return 3 * plane[y / 2 * pitch + at] + plane[Farther(y, layout.height) * pitch + at];
    };
    if (layout.luma_across == 1) return tall ? (column(x) + 1 + y % 2) / 4 : column(x);
    const int sum = 3 * column(x / 2) + column(Farther(x, layout.width));
    return tall ? (sum + 8 - x % 2) / 16 : (sum + 1 + x % 2) / 4;
  }
};

}  // namespace sluice::codecs::jpeg
