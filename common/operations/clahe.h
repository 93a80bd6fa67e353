#pragma once

#include <cmath>
#include <cstddef>

#include "common/base/host_device.h"
#include "common/plan/clahe_grid.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Blends what the ClaheTables of the four nearest tiles make of each pixel's level. Colours move by
// as much as their luma does.
struct Clahe {
  // The two tiles whose centres a pixel lies between, along one axis.
  struct Between {
    constexpr Between(int place, int side, int tiles) {
      const float at = static_cast<float>(place) * (1.0F / static_cast<float>(side)) - 0.5F;
      const int before = static_cast<int>(at + 1) - 1;
      first = before < 0 ? 0 : before;
      second = before + 1 < tiles ? before + 1 : tiles - 1;
      part = at - static_cast<float>(before);
    }

    int first;
    int second;
    float part;
  };

  ClaheGrid grid;

  static constexpr bool kPerPixel = true;
  template <class Pixel>
  SLUICE_HOST_DEVICE void Write(const Pixel& pixel) const {
    Blend(pixel, {pixel.x, grid.TileWidth(pixel.width, pixel.height), grid.across},
          {pixel.y, grid.TileHeight(pixel.width, pixel.height), grid.down});
  }

  template <class Pixel>
  SLUICE_HOST_DEVICE void Blend(const Pixel& pixel, Between x, Between y) const {
    const int level = grid.LevelOf([&](int c) { return pixel.In(c); });
    const auto in_row = [&](int row) {
      const auto entry = [&](int column) {
        return pixel.Table(static_cast<std::size_t>(row * grid.across + column) * grid.levels +
                           level);
      };
      return entry(x.first) * (1 - x.part) + entry(x.second) * x.part;
    };
    const float equalised =
        level < 0 ? kNaN : in_row(y.first) * (1 - y.part) + in_row(y.second) * y.part;
    for (int c = 0; c < pixel.channels; ++c) {
      const float moved =
          grid.colours == 1 ? equalised : pixel.In(c) + (equalised - static_cast<float>(level));
      pixel.Out(c, c < grid.colours ? moved : pixel.In(c));
    }
  }

  static constexpr Traits kTraits{Traits::SecondInput::kTable, Traits::Writes::kAnyType,
                                  Traits::Position::kMatters};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  static Rect InputRect(const InputShapes& /*in*/, const Rect& output) { return output; }
  static ValueChange Values(const ValueChange& /*input*/, const ValueChange& /*second*/) {
    return Computed(std::nullopt);
  }
  static Cost CostOf(const InputShapes& /*in*/, const Shape& output) {
    return {64 * CountSamples(output)};
  }

  bool operator==(const Clahe&) const = default;
};

}  // namespace sluice
