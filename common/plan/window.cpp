#include "common/plan/window.h"

#include <cstdint>

namespace sluice {

std::vector<int> Footprint::Reaches() const {
  const std::int64_t across = width / 2;
  const std::int64_t tall = height / 2;
  std::vector<int> reaches;
  for (std::int64_t down = 0, reach = across; down <= tall; ++down) {
    while (round && reach * reach * tall * tall > across * across * (tall * tall - down * down))
      --reach;
    reaches.push_back(static_cast<int>(reach));
  }
  return reaches;
}

}  // namespace sluice
