#pragma once

#include <cstdint>

#include "common/base/host_device.h"
#include "common/plan/counted.h"
#include "common/plan/levels.h"
#include "common/plan/operation.h"

namespace sluice {

// Measures the threshold that best splits the whole image in two, as scikit-image does. Its second
// input is a table of the least and the greatest sample, and its output a table of the threshold.
struct Otsu {
  static constexpr int kBinsOfFloats = 256;

  // Integers have a bin for each level.
  struct Bins {
    SLUICE_HOST_DEVICE Bins(SampleType type, float least, float greatest)
        : integers(type != SampleType::kF32),
          first(least),
          width(integers ? 1 : (static_cast<double>(greatest) - least) / kBinsOfFloats),
          count(greatest > least
                    ? (integers ? static_cast<int>(greatest - least) + 1 : kBinsOfFloats)
                    : 1) {}

    [[nodiscard]] SLUICE_HOST_DEVICE int Of(float sample) const {
      if (integers || count == 1) return static_cast<int>(sample - first);
      const auto bin = static_cast<int>((static_cast<double>(sample) - first) / width);
      return bin < count ? bin : count - 1;
    }
    [[nodiscard]] SLUICE_HOST_DEVICE float Centre(int bin) const {
      return static_cast<float>(first + (integers ? bin : (bin + 0.5) * width));
    }

    bool integers;
    float first;
    double width;
    int count;
  };

  // Of some bins: their samples, and the sum of those samples' bins.
  struct Moments {
    double samples = 0;
    double sum = 0;

    SLUICE_HOST_DEVICE void Add(int bin, std::uint64_t count) {
      samples += static_cast<double>(count);
      sum += static_cast<double>(count) * bin;
    }
  };

  struct Split {
    double variance = -1;  // Between the two classes, times a constant.
    int bin = 0;           // The last of the lower class.
  };

  // The best among these bins, and of equals the first. `below` is of all before them.
  template <class Count>
  SLUICE_HOST_DEVICE static Split BestSplit(const Count* counts, Interval bins, Moments below,
                                            Moments all) {
    Split best;
    for (int bin = bins.first; bin < bins.end(); ++bin) {
      below.Add(bin, counts[bin]);
      const double above = all.samples - below.samples;
      if (counts[bin] == 0 || above == 0) continue;
      const double gap = below.sum / below.samples - (all.sum - below.sum) / above;
      const double variance = below.samples * above * gap * gap;
      if (variance > best.variance) best = {variance, bin};
    }
    return best;
  }

  // From the whole histogram, on the host.
  static float Threshold(const Bins& bins, const std::uint64_t* counts) {
    Moments all;
    for (int bin = 0; bin < bins.count; ++bin) all.Add(bin, counts[bin]);
    return bins.Centre(BestSplit(counts, {0, bins.count}, {}, all).bin);
  }

  Counted counted;
  SampleType levels = SampleType::kF32;  // The type whose values the samples have.

  static constexpr bool kMeasures = true;
  static constexpr Traits kTraits{Traits::SecondInput::kTable, Traits::Writes::kAnyType,
                                  Traits::Position::kMatters};
  static Channels OutputChannels(const Channels& /*input*/) { return {}; }
  static Geometry OutputGeometry(const InputShapes& /*in*/) { return {1, 1}; }
  static Rect InputRect(const InputShapes& in, const Rect& /*output*/) {
    return WholeImage(in.input);
  }
  static ValueChange Values(const ValueChange& /*input*/, const ValueChange& /*second*/) {
    return Computed(std::nullopt);
  }
  static Cost CostOf(const InputShapes& in, const Shape& /*output*/) {
    return {32 * CountSamples(in.input)};
  }

  bool operator==(const Otsu&) const = default;
};

}  // namespace sluice
