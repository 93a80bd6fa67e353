#pragma once

#include <cstdint>

#include "codecs/jpeg/gpu/dct.h"

namespace sluice::codecs::jpeg {

// From pixels to quantised coefficients, with libjpeg's arithmetic. Each lane has a block.
struct ForwardJob {
  static constexpr unsigned kLanes = 64;
  static constexpr unsigned kCodedWordsOfBlock = 20;  // Noise at quality 100 may need more.
  struct Shared {};

  McuLayout layout;
  const std::uint8_t* pixels;
  const std::uint8_t* steps;  // For luma and then chroma, row by row.
  Coefficients* coefficients;
  std::uint64_t* present;  // For each block, a bit for each coefficient that is not zero.
  std::uint32_t* coded;    // Is cleared for the next kernel.

  [[nodiscard]] unsigned teams() const { return (layout.all_blocks() + kLanes - 1) / kLanes; }

  SLUICE_HOST_DEVICE void operator()(const Team<kLanes>& team, Shared& /*shared*/) const {
    const std::uint32_t first = team.index() * kLanes;
    const std::uint32_t count = Lesser(layout.all_blocks() - first, +kLanes);
    team.For(count * kCodedWordsOfBlock,
             [&](unsigned i) { coded[first * kCodedWordsOfBlock + i] = 0; });
    // By component, so that a warp does not work out both luma and chroma.
    const std::uint32_t mcus = layout.across() * layout.down();
    team.For(count, [&](unsigned i) {
      Transform((first + i) % mcus * layout.blocks() + (first + i) / mcus);
    });
  }

  // The picture's last column and row are repeated to fill its blocks.
  [[nodiscard]] SLUICE_HOST_DEVICE int SampleAt(unsigned component, std::uint32_t x,
                                                std::uint32_t y) const {
    const std::uint32_t at =
        Lesser(y, layout.height - 1) * layout.width + Lesser(x, layout.width - 1);
    if (layout.components == 1) return pixels[at];
    const int red = pixels[3 * at];
    const int green = pixels[3 * at + 1];
    const int blue = pixels[3 * at + 2];
    if (component == 0) {
      return Descaled(red * Fixed(0.299, 16) + green * Fixed(0.587, 16) + blue * Fixed(0.114, 16),
                      16);
    }
    const int chroma =
        component == 1
            ? blue * Fixed(0.5, 16) - red * Fixed(0.16874, 16) - green * Fixed(0.33126, 16)
            : red * Fixed(0.5, 16) - green * Fixed(0.41869, 16) - blue * Fixed(0.08131, 16);
    return 128 + Descaled(chroma - 1, 16);
  }

  // The mean of the pixels that a sample stands for. Neighbours round in opposite ways.
  [[nodiscard]] SLUICE_HOST_DEVICE int Downsampled(unsigned component, std::uint32_t x,
                                                   std::uint32_t y) const {
    if (component == 0 || layout.luma_across == 1) return SampleAt(component, x, y);
    const auto pair = [&](std::uint32_t row) {
      return SampleAt(component, 2 * x, row) + SampleAt(component, 2 * x + 1, row);
    };
    const int odd = static_cast<int>(x % 2);
    if (layout.luma_down == 1) return (pair(y) + odd) / 2;
    const std::uint32_t top = Lesser(2 * y, (layout.height - 1) / 2 * 2);
    return (pair(top) + pair(top + 1) + 1 + odd) / 4;
  }

  SLUICE_HOST_DEVICE void Transform(std::uint32_t index) const {
    const McuLayout::Block block = layout.BlockAt(index);
    int values[kBlockLength];
    // Rows are shifted in, so that this loop need not be unrolled for `values` to stay in
    // registers.
    for (int& value : values) value = 0;
    SLUICE_ROLLED
    for (unsigned y = 0; y < 8; ++y) {
      SLUICE_UNROLL
      for (unsigned i = 0; i < kBlockLength - 8; ++i) values[i] = values[i + 8];
      int* row = values + kBlockLength - 8;
      SLUICE_UNROLL
      for (unsigned x = 0; x < 8; ++x) {
        row[x] = Downsampled(block.component, 8 * block.x + x, 8 * block.y + y) - 128;
      }
      ForwardDct<1>(row, kFactorBits - kSpareBits);
    }
    SLUICE_UNROLL
    for (int x = 0; x < 8; ++x) ForwardDct<8>(values + x, kFactorBits + kSpareBits);
    const std::uint8_t* own_steps = steps + (block.component > 0 ? kBlockLength : 0);
    Coefficients stored;
    std::uint64_t bits = 0;
    ForEachCoefficient([&](unsigned zigzag, unsigned natural) {
      const int value = values[natural];
      const unsigned step = 8 * own_steps[natural];  // The transform has a gain of 8.
      const int size = static_cast<int>(((value < 0 ? -value : value) + step / 2) / step);
      stored.values[zigzag] = static_cast<std::int16_t>(value < 0 ? -size : size);
      bits |= std::uint64_t{size != 0} << zigzag;
    });
    coefficients[index] = stored;
    present[index] = bits;
  }
};

}  // namespace sluice::codecs::jpeg
