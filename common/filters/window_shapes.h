#pragma once

#include <vector>

#include "common/filters/arguments.h"
#include "common/operations/footprint_rank.h"
#include "sluice/info.h"

// The window of a filter that puts samples in order: a rectangle, a disk, or a footprint of taps.
namespace sluice {

struct WindowShape {
  // Throws kBadStep.
  explicit WindowShape(const Arguments& arguments);

  // Those that it reads, and then `more`.
  static std::vector<ParameterInfo> Parameters(const std::vector<ParameterInfo>& more = {});

  [[nodiscard]] bool is_rectangle() const { return !window.round && taps.empty(); }
  // `mirrored` turns it by 180 degrees, as a dilation does. Throws kBadStep for a large one.
  [[nodiscard]] FootprintRank Ranked(const Sampling& sampling, const Ranking& ranking,
                                     bool mirrored = false) const;

  Footprint window;
  std::vector<FootprintRank::Run> taps;  // Of a footprint. Otherwise empty.
};

}  // namespace sluice
