#pragma once

#include <algorithm>
#include <cstddef>

#include "common/plan/shared_table.h"
#include "kernels/cpu/tile_kernel.h"

// The code of every PixelOperation.
namespace sluice::cpu {

struct RowPixel {
  [[nodiscard]] float In(int channel) const { return in[channel]; }
  [[nodiscard]] float Second(int channel) const { return second[channel]; }
  [[nodiscard]] float Table(std::size_t index) const { return second[index]; }
  void Out(int channel, float value) const { out[channel] = value; }

  int x;
  int y;
  int width;
  int height;
  int channels;
  const float* in;
  const float* second;
  float* out;
};

template <PixelOperation Kind>
Tiling TilingOf(const Kind& /*operation*/, const Shape& output) {
  return RowTiling(output, 2);
}

template <PixelOperation Kind>
TileWriter PrepareTiles(const Kind& operation, const PassSetup& /*setup*/) {
  const auto place = [](const SharedTable& table) { return table.values().data(); };
  return [writer = PixelWriterOf(operation, place)](const Operands& images, const Rect& tile) {
    constexpr bool kReadsPixels = Kind::kTraits.second_input == Traits::SecondInput::kPixels;
    const Shape& shape = images.input.shape;
    const int of_second = kReadsPixels ? images.second_input.shape.channels : 0;
    const int of_output = images.output.shape.channels;
    FloatRows rows(3,
                   std::size_t{1} * tile.width * std::max({shape.channels, of_second, of_output}));
    const auto* second =
        kReadsPixels ? rows[1] : reinterpret_cast<const float*>(images.second_input.data);
    const auto own = writer;  // No store can change this copy, so it stays in registers.
    for (int y = tile.y; y < tile.y + tile.height; ++y) {
      LoadRow(images.input, {}, tile.x, y, tile.width, rows[0]);
      if (kReadsPixels) LoadRow(images.second_input, {}, tile.x, y, tile.width, rows[1]);
      RowPixel pixel{tile.x,         y,       shape.width, shape.height,
                     shape.channels, rows[0], second,      rows[2]};
      for (; pixel.x < tile.x + tile.width; ++pixel.x) {
        own.Write(pixel);
        pixel.in += shape.channels;
        pixel.second += of_second;
        pixel.out += of_output;
      }
      StoreRow(rows[2], tile, y - tile.y, images.output);
    }
  };
}

}  // namespace sluice::cpu
