#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>

#include "common/base/host_device.h"
#include "common/plan/clahe_grid.h"
#include "common/plan/counted.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Measures each tile's histogram, clips it and sums it up. Its output is a table with a row for
// each tile, of what each level becomes there.
struct ClaheTables {
  // One tile's histogram, once it is clipped.
  struct Clipped {
    int levels;
    std::int64_t pixels;
    std::int64_t excess;  // What was cut off, which is spread over all levels.

    // `sum` is of the clipped counts up to this level, and with it.
    [[nodiscard]] SLUICE_HOST_DEVICE float Equalised(int level, std::int64_t sum) const {
      if (pixels == 0) return static_cast<float>(level);
      const auto rest = static_cast<int>(excess % levels);
      const int raised = rest == 0 ? 0 : level / (levels / rest) + 1;
      sum += excess / levels * (level + 1) + (raised < rest ? raised : rest);
      const float scale = static_cast<float>(levels - 1) / static_cast<float>(pixels);
      return std::rint(static_cast<float>(sum) * scale);
    }
  };

  ClaheGrid grid;
  double clip = 2;  // Times the mean count. Zero: none.
  Counted counted;

  [[nodiscard]] SLUICE_HOST_DEVICE std::int64_t Limit(std::int64_t pixels) const {
    const auto limit = static_cast<std::int64_t>(clip * static_cast<double>(pixels) / grid.levels);
    return clip == 0 ? pixels : (limit < 1 ? 1 : limit);
  }
  // Negative for a pixel that does not count.
  template <class Read>
  [[nodiscard]] SLUICE_HOST_DEVICE int LevelOf(const Read& read) const {
    return counted.Has(0, 0, read) ? grid.LevelOf(read) : -1;
  }

  // From one tile's histogram to its row of the table, on the host.
  void Equalise(std::span<const std::uint64_t> counts, float* row) const {
    const auto pixels = static_cast<std::int64_t>(std::reduce(counts.begin(), counts.end()));
    const auto limit = static_cast<std::uint64_t>(Limit(pixels));
    const auto kept = [&](int level) {
      return static_cast<std::int64_t>(std::min(counts[level], limit));
    };
    Clipped clipped{grid.levels, pixels, pixels};
    for (int level = 0; level < grid.levels; ++level) clipped.excess -= kept(level);
    std::int64_t sum = 0;
    for (int level = 0; level < grid.levels; ++level)
      row[level] = clipped.Equalised(level, sum += kept(level));
  }

  static constexpr bool kMeasures = true;
  static constexpr Traits kTraits{Traits::SecondInput::kUnused, Traits::Writes::kAnyType,
                                  Traits::Position::kMatters};
  static Channels OutputChannels(const Channels& /*input*/) { return {}; }
  [[nodiscard]] Geometry OutputGeometry(const InputShapes& /*in*/) const {
    return {grid.levels, grid.across * grid.down};
  }
  static Rect InputRect(const InputShapes& in, const Rect& /*output*/) {
    return WholeImage(in.input);
  }
  static ValueChange Values(const ValueChange& /*input*/, const ValueChange& /*second*/) {
    return Computed(std::nullopt);
  }
  static Cost CostOf(const InputShapes& in, const Shape& output) {
    return {32 * (CountSamples(in.input) + CountSamples(output))};
  }

  bool operator==(const ClaheTables&) const = default;
};

}  // namespace sluice
