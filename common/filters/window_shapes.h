#pragma once

#include <vector>

#include "common/filters/arguments.h"
#include "common/operations/all.h"
#include "sluice/info.h"

// The window of a filter that puts samples in order: a rectangle, a disk, or a footprint of taps.
// In a volume the first two are a box and a ball.
namespace sluice {

struct WindowShape {
  // Throws kBadStep.
  explicit WindowShape(const Arguments& arguments);

  // Those that it reads, and then `more`.
  static std::vector<ParameterInfo> Parameters(const std::vector<ParameterInfo>& more = {});

  [[nodiscard]] bool is_rectangle() const { return !window.round && taps.empty(); }
  // `mirrored` turns it by 180 degrees, as a dilation does. Throws kBadStep for a large one.
  [[nodiscard]] Operation Ranked(const Sampling& sampling, const Ranking& ranking,
                                 bool mirrored = false) const;

  Footprint window;
  int depth = 1;
  std::vector<FootprintRank::Run> taps;  // Of a footprint. Otherwise empty.
};

}  // namespace sluice
