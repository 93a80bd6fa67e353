#pragma once

#include <memory>

#include "common/operations/correlation.h"
#include "common/plan/point_functions.h"

namespace sluice {

// Correlates each channel of a volume with a kernel of several slices.
struct VolumeCorrelation {
  // Of a separable kernel. A longer one runs as a pass within the slices and a pass across them.
  static constexpr int kLongestFactor = 17;
  // With more taps than this, a dense kernel is quicker by a transform.
  static constexpr std::size_t kMostDirectTaps = 400;

  std::shared_ptr<const Kernel> kernel;
  Sampling sampling;    // Nothing is premultiplied.
  Epilogue epilogue;    // It keeps no channel, and its `input` is the second input.
  bool direct = false;  // As in Correlation.
  // Of the sum and the second input, before the epilogue. It saves a trip through memory.
  point::Correction correction{};

  [[nodiscard]] bool transforms() const {
    return !direct && !kernel->separable() && kernel->tap_count() > kMostDirectTaps;
  }
  [[nodiscard]] constexpr bool reads_second() const {
    return epilogue.reads_input() || correction.kind != point::Correction::Kind::kNone;
  }

  static constexpr bool kChannelsApart = true;
  static constexpr bool kReadsVolumes = true;
  static constexpr Traits kTraits{Traits::SecondInput::kPixels, Traits::Writes::kAnyType,
                                  Traits::Position::kIgnored};
  static Channels OutputChannels(const Channels& input) { return input; }
  static Geometry OutputGeometry(const InputShapes& in) { return Geometry::Unchanged(in.input); }
  [[nodiscard]] Rect InputRect(const InputShapes& in, const Rect& output) const {
    return UnderWindow(kernel->bounds(), sampling.border, in.input, output);
  }
  [[nodiscard]] ValueChange Values(const ValueChange& input, const ValueChange& second) const {
    return Computed(correction(Correlation{kernel, sampling, epilogue}.Values(input, input).levels,
                               second.levels));
  }
  [[nodiscard]] Cost CostOf(const InputShapes& /*in*/, const Shape& output) const {
    constexpr double kForTransforms = 1000;
    const double slices = 1 + (kernel->depth() - 1.0) / output.depth;  // With the border's.
    double each = kernel->bounds().area();
    if (kernel->separable()) each = slices * (kernel->width() + kernel->height() + kernel->depth());
    if (transforms()) {
      each = (slices * kForTransforms + 4 * kernel->depth()) *
             (1 + 1.0 * kernel->width() / output.width) *
             (1 + 1.0 * kernel->height() / output.height);
    }
    return {CountSamples(output) * each, 3 * kernel->bytes()};
  }

  bool operator==(const VolumeCorrelation&) const = default;
};

}  // namespace sluice
