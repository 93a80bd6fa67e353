#pragma once

#include <algorithm>
#include <cstdint>

#include "common/operations/bleed.h"
#include "kernels/cpu/tile_kernel.h"

namespace sluice::cpu {

inline Tiling TilingOf(const Bleed& /*bleed*/, const Shape& output) { return RowTiling(output); }

template <class T>
void BleedTile(const Bleed& bleed, const Operands& images, const Rect& tile) {
  const int channels = images.input.shape.channels;
  const int size = WholeImage(images.input.shape).Along(bleed.axis).count;
  const bool down = bleed.axis == Axis::kY;
  for (int y = tile.y; y < tile.y + tile.height; ++y) {
    const T* image = reinterpret_cast<const T*>(images.second_input.At(tile.x, y));
    T* out = reinterpret_cast<T*>(images.output.At(tile.x, y));
    std::copy_n(image, Samples(tile.width, images.input.shape), out);
    for (int x = tile.x; x < tile.x + tile.width; ++x, out += channels) {
      if (out[channels - 1] != 0) continue;
      const auto pixel = [&](const Source& source, int place) {
        return reinterpret_cast<const T*>(down ? source.At(x, place) : source.At(place, y));
      };
      const Bleed::Source nearest = bleed.Nearest(
          down ? y : x, size, [&](int place) { return pixel(images.input, place)[channels - 1]; },
          [&](int place) { return pixel(images.second_input, place)[channels - 1]; });
      for (int c = 0; c < channels - 1; ++c) {
        out[c] = nearest.place == kOutside ? 0 : pixel(images.input, nearest.place)[c];
      }
      out[channels - 1] = static_cast<T>(nearest.alpha);
    }
  }
}

inline TileWriter PrepareTiles(const Bleed& bleed, const PassSetup& setup) {
  // Samples are only copied and compared with zero, so i16 can pass for u16.
  const SampleType type = setup.output.type;
  if (type == SampleType::kF32) return std::bind_front(BleedTile<float>, bleed);
  return std::bind_front(
      type == SampleType::kU8 ? BleedTile<std::uint8_t> : BleedTile<std::uint16_t>, bleed);
}

}  // namespace sluice::cpu
