#include "common/plan/selection.h"

#include <vector>

namespace sluice {

Selection Selection::With(Interval places) const {
  std::vector all{intervals()[0], intervals()[1], places};
  std::erase_if(all, [](Interval interval) { return interval.count <= 0; });
  if (all.empty()) return {};
  std::ranges::sort(all, {}, &Interval::first);
  Selection joined{.first = all.front().first};
  int end = joined.first;
  for (const Interval next : all) {
    if (next.first - end > joined.gap) {
      joined.gap = next.first - end;
      joined.seam = end - joined.first;
    }
    end = std::max(end, next.end());
  }
  joined.count = end - joined.first - joined.gap;
  return joined;
}

}  // namespace sluice
