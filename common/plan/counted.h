#pragma once

#include <cmath>
#include <limits>

#include "common/base/host_device.h"
#include "common/plan/epilogue.h"

namespace sluice {

// The samples that a measure of the whole image counts: the finite ones, but for alpha and what it
// hides.
struct Counted {
  int alpha = kNoChannel;

  // `read(c)` is channel c of the sample's pixel.
  template <class Read>
  [[nodiscard]] SLUICE_HOST_DEVICE bool Has(float sample, int channel, const Read& read) const {
    return std::fabs(sample) <= std::numeric_limits<float>::max() && channel != alpha &&
           (alpha == kNoChannel || read(alpha) != 0);
  }

  bool operator==(const Counted&) const = default;
};

}  // namespace sluice
