#pragma once

#include "common/base/arithmetic.h"
#include "common/base/host_device.h"
#include "common/plan/luma.h"

namespace sluice {

// The tiles and levels of contrast-limited adaptive histogram equalisation, as OpenCV has them.
struct ClaheGrid {
  int across = 8;  // Tiles.
  int down = 8;
  int levels = 256;
  int colours = 1;  // Grey, or RGB, whose luma counts.

  // Unless both sides divide evenly, both are mirrored on past their ends, by at least a pixel.
  [[nodiscard]] constexpr int TileWidth(int width, int height) const {
    return width / across + (width % across == 0 && height % down == 0 ? 0 : 1);
  }
  [[nodiscard]] constexpr int TileHeight(int width, int height) const {
    return height / down + (width % across == 0 && height % down == 0 ? 0 : 1);
  }

  // Negative for a missing pixel. `read(c)` is its channel c.
  template <class Read>
  [[nodiscard]] SLUICE_HOST_DEVICE int LevelOf(const Read& read) const {
    const float value = colours == 1 ? read(0) : Luma(read(0), read(1), read(2));
    if (IsNaN(value)) return -1;
    const auto top = static_cast<float>(levels - 1);
    // The sum rounds half to even, where std::rint would be a call.
    return static_cast<int>(((value < 0 ? 0 : (value > top ? top : value)) + 0x1p23F) - 0x1p23F);
  }

  bool operator==(const ClaheGrid&) const = default;
};

}  // namespace sluice
