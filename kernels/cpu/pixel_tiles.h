#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "common/plan/shared_table.h"
#include "kernels/cpu/tile_kernel.h"

// The code of every PixelOperation.
namespace sluice::cpu {

// kChannels is zero where they are not known to the compiler.
template <int kChannels>
struct RowPixel {
  [[nodiscard]] float In(int channel) const { return in[channel]; }
  [[nodiscard]] float Second(int channel) const { return second[channel]; }
  [[nodiscard]] float Table(std::size_t index) const { return second[index]; }
  void Out(int channel, float value) const { out[channel] = value; }

  int x;
  int y;
  int width;
  int height;
  std::conditional_t<kChannels == 0, int, std::integral_constant<int, kChannels>> channels;
  const float* in;
  const float* second;
  float* out;
};

// The writer is a copy, which no store can change, so it stays in registers.
template <int kChannels, class Writer>
[[gnu::flatten]] void WriteRowOfPixels(const Writer writer, RowPixel<kChannels> pixel, int count,
                                       int of_second, int of_output) {
  for (const int end = pixel.x + count; pixel.x < end; ++pixel.x) {
    writer.Write(pixel);
    pixel.in += pixel.channels;
    pixel.second += of_second;
    pixel.out += of_output;
  }
}

template <class Kind, class Writer>
void WritePixels(const Writer& writer, const Operands& images, const Rect& tile) {
  constexpr bool kReadsPixels = Kind::kTraits.second_input == Traits::SecondInput::kPixels;
  const auto [width, height, channels, type] = images.input.shape;
  const int of_second = kReadsPixels ? images.second_input.shape.channels : 0;
  const int of_output = images.output.shape.channels;
  FloatRows rows(3, std::size_t{1} * tile.width * std::max({channels, of_second, of_output}));
  const auto* second =
      kReadsPixels ? rows[1] : reinterpret_cast<const float*>(images.second_input.data);
  for (int y = tile.y; y < tile.y + tile.height; ++y) {
    LoadRow(images.input, {}, tile.x, y, tile.width, rows[0]);
    if (kReadsPixels) LoadRow(images.second_input, {}, tile.x, y, tile.width, rows[1]);
    if (channels == 1 && of_output == 1) {
      WriteRowOfPixels<1>(writer, {tile.x, y, width, height, {}, rows[0], second, rows[2]},
                          tile.width, of_second, 1);
    } else {
      WriteRowOfPixels<0>(writer, {tile.x, y, width, height, channels, rows[0], second, rows[2]},
                          tile.width, of_second, of_output);
    }
    StoreRow(rows[2], tile, y - tile.y, images.output);
  }
}

inline const float* OnHost(const SharedTable& table) { return table.values().data(); }

template <PixelOperation Kind>
Tiling TilingOf(const Kind& /*operation*/, const Shape& output) {
  return RowTiling(output, 2);
}

template <PixelOperation Kind>
TileWriter PrepareTiles(const Kind& operation, const PassSetup& /*setup*/) {
  return [writer = PixelWriterOf(operation, OnHost)](const Operands& images, const Rect& tile) {
    WritePixels<Kind>(writer, images, tile);
  };
}

}  // namespace sluice::cpu
