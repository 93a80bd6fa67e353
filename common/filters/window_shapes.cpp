#include "common/filters/window_shapes.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <format>

#include "common/filters/filters.h"
#include "sluice/status.h"

namespace sluice {
namespace {

void CheckSides(int width, int height, int depth) {
  if (std::max({width, height, depth}) <= FootprintRank::kLargestSide) return;
  throw Error(Reason::kBadStep,
              std::format("its footprint is {}, and may be {} a side",
                          SizeText({0, 0, width, height, 0, depth}), FootprintRank::kLargestSide));
}

// The rows of a box, or of the ellipsoid that touches the middle of each of its sides.
std::vector<FootprintRank::Run> RunsOf(const Footprint& window, int depth) {
  const auto square = [](std::int64_t value) { return value * value; };
  const std::int64_t across = square(std::max(1, window.width / 2));
  const std::int64_t down = square(std::max(1, window.height / 2));
  const std::int64_t deep = square(std::max(1, depth / 2));
  std::vector<FootprintRank::Run> runs;
  for (int z = 0; z < depth; ++z) {
    for (int y = 0; y < window.height; ++y) {
      const std::int64_t room = across * (down * deep - square(y - window.height / 2) * deep -
                                          square(z - depth / 2) * down);
      int reach = window.width / 2;
      while (window.round && reach >= 0 && square(reach) * down * deep > room) --reach;
      if (reach >= 0) runs.push_back({window.width / 2 - reach, y, 2 * reach + 1, z});
    }
  }
  return runs;
}

}  // namespace

WindowShape::WindowShape(const Arguments& arguments) {
  const Sides size = arguments.OddSize("size");
  const std::string shape = arguments.Choice("shape", {"square", "disk", "ball"});
  if (shape == "ball") arguments.RequireDepth("shape=ball");
  window = {size.width, size.height, shape != "square"};
  depth = size.depth;
  if (arguments.attached_taps() == nullptr && !arguments.Has("taps") && !arguments.Has("file"))
    return;
  if (window != Footprint{3, 3} || depth != (arguments.in_depth() ? 3 : 1))
    throw Error(Reason::kBadStep, "give a footprint, or size= and shape=, not both");
  const Taps given = GivenTaps(arguments);
  CheckSides(given.width, given.height, given.depth);
  window = {given.width | 1, given.height | 1};
  depth = given.depth | 1;
  for (int i = 0; i < std::ssize(given.values); ++i) {
    if (given.values[i] == 0) continue;
    const auto [row, x] = std::div(i, given.width);
    if (x == 0 || given.values[i - 1] == 0)
      taps.push_back({.x = x, .y = row % given.height, .z = row / given.height});
    ++taps.back().count;
  }
  if (taps.empty()) throw Error(Reason::kBadStep, "its footprint is all zeros");
}

std::vector<ParameterInfo> WindowShape::Parameters(const std::vector<ParameterInfo>& more) {
  std::vector<ParameterInfo> all{
      {"size", "3", "of the window, odd: N, WxH or WxHxD"},
      {"shape", "square", "square, or the disk that fits in it; in a volume, a box or a ball"},
      {"taps", "", "or a footprint, of the taps that are not zero; rows are split by semicolons"},
      {"file", "", "or that footprint's file"}};
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

Operation WindowShape::Ranked(const Sampling& sampling, const Ranking& ranking,
                              bool mirrored) const {
  CheckSides(window.width, window.height, depth);
  FootprintRank rank{{window.width, window.height},
                     taps.empty() ? RunsOf(window, depth) : taps,
                     sampling,
                     ranking};
  for (FootprintRank::Run& run : rank.runs) {
    if (!mirrored) break;
    run = {window.width - run.x - run.count, window.height - 1 - run.y, run.count,
           depth - 1 - run.z};
  }
  if (depth == 1) return rank;
  if (rank.samples() > VolumeRank::kMostSamples) {
    throw Error(Reason::kBadStep, std::format("its window holds {} voxels, and may hold {}",
                                              rank.samples(), VolumeRank::kMostSamples));
  }
  return VolumeRank{std::move(rank), depth};
}

}  // namespace sluice
