#include "common/filters/window_shapes.h"

#include <algorithm>
#include <cstdlib>
#include <format>

#include "common/filters/filters.h"
#include "sluice/status.h"

namespace sluice {
namespace {

void CheckSides(int width, int height) {
  if (std::max(width, height) <= FootprintRank::kLargestSide) return;
  throw Error(Reason::kBadStep, std::format("its footprint is {}x{}, and may be {} a side", width,
                                            height, FootprintRank::kLargestSide));
}

}  // namespace

WindowShape::WindowShape(const Arguments& arguments) {
  const auto [width, height] = arguments.OddSize("size");
  window = {width, height, arguments.Choice("shape", {"square", "disk"}) == "disk"};
  if (arguments.attached_taps() == nullptr && !arguments.Has("taps") && !arguments.Has("file"))
    return;
  if (window != Footprint{3, 3})
    throw Error(Reason::kBadStep, "give a footprint, or size= and shape=, not both");
  const Taps given = GivenTaps(arguments);
  CheckSides(given.width, given.height);
  window = {given.width | 1, given.height | 1};
  for (int i = 0; i < given.width * given.height; ++i) {
    if (given.values[i] == 0) continue;
    const auto [y, x] = std::div(i, given.width);
    if (x == 0 || given.values[i - 1] == 0) taps.push_back({x, y});
    ++taps.back().count;
  }
  if (taps.empty()) throw Error(Reason::kBadStep, "its footprint is all zeros");
}

std::vector<ParameterInfo> WindowShape::Parameters(const std::vector<ParameterInfo>& more) {
  std::vector<ParameterInfo> all{
      {"size", "3", "of the window, odd: N or WxH"},
      {"shape", "square", "square, or the disk that fits in it"},
      {"taps", "", "or a footprint, of the taps that are not zero; rows are split by semicolons"},
      {"file", "", "or that footprint's file"}};
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

FootprintRank WindowShape::Ranked(const Sampling& sampling, const Ranking& ranking,
                                  bool mirrored) const {
  CheckSides(window.width, window.height);
  FootprintRank rank{{window.width, window.height}, taps, sampling, ranking};
  const std::vector<int> reaches = window.Reaches();
  for (int y = 0; y < window.height && taps.empty(); ++y) {
    const int reach = reaches[std::abs(y - window.height / 2)];
    rank.runs.push_back({window.width / 2 - reach, y, 2 * reach + 1});
  }
  for (FootprintRank::Run& run : rank.runs) {
    if (mirrored) run = {window.width - run.x - run.count, window.height - 1 - run.y, run.count};
  }
  return rank;
}

}  // namespace sluice
