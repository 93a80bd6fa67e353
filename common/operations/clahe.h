#pragma once

#include <cmath>
#include <cstddef>

#include "common/base/host_device.h"
#include "common/plan/clahe_grid.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"
#include "common/plan/selection.h"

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

  // Along one axis of a block: the side of the whole image's tiles, the places that the block
  // holds, and the tiles that its table holds. All zero where the input is the whole image.
  struct Part {
    int side = 0;
    Selection places;
    Selection tiles;

    [[nodiscard]] constexpr Between At(int index, int own_side, int all_tiles) const {
      Between between(places.PlaceOf(index), side > 0 ? side : own_side, all_tiles);
      between.first = tiles.IndexOf(between.first);
      between.second = tiles.IndexOf(between.second);
      return between;
    }
    bool operator==(const Part&) const = default;
  };

  ClaheGrid grid;
  Part across{};
  Part down{};

  static constexpr bool kPerPixel = true;
  template <class Pixel>
  SLUICE_HOST_DEVICE void Write(const Pixel& pixel) const {
    Blend(pixel, across.At(pixel.x, grid.TileWidth(pixel.width, pixel.height), grid.across),
          down.At(pixel.y, grid.TileHeight(pixel.width, pixel.height), grid.down));
  }

  template <class Pixel>
  SLUICE_HOST_DEVICE void Blend(const Pixel& pixel, Between x, Between y) const {
    const int level = grid.LevelOf([&](int c) { return pixel.In(c); });
    const int in_table_row = across.side > 0 ? across.tiles.count : grid.across;
    const auto in_row = [&](int row) {
      const auto entry = [&](int column) {
        return pixel.Table(static_cast<std::size_t>(row * in_table_row + column) * grid.levels +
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
