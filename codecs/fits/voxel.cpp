#include "codecs/fits/voxel.h"

#include <cmath>
#include <format>
#include <map>
#include <numbers>
#include <string>
#include <string_view>

namespace sluice::codecs {
namespace {

// How many of the unit `to` make one of `from`. Zero where they measure different things.
double FitsUnitRatio(std::string_view from, std::string_view to) {
  using Units = std::map<std::string_view, double>;
  constexpr double kParsec = 3.0857e16;
  static const std::array kinds{Units{{"Angstrom", 1e-10},
                                      {"nm", 1e-9},
                                      {"um", 1e-6},
                                      {"micron", 1e-6},
                                      {"mm", 1e-3},
                                      {"cm", 1e-2},
                                      {"m", 1},
                                      {"km", 1e3},
                                      {"Mm", 1e6},
                                      {"AU", 1.496e11},
                                      {"pc", kParsec},
                                      {"kpc", 1e3 * kParsec},
                                      {"Mpc", 1e6 * kParsec}},
                                Units{{"mas", 1e-3},
                                      {"arcsec", 1},
                                      {"arcmin", 60},
                                      {"deg", 3600},
                                      {"rad", 648000 / std::numbers::pi}}};
  if (!from.empty() && from == to) return 1;
  for (const Units& kind : kinds) {
    if (kind.contains(from) && kind.contains(to)) return kind.at(from) / kind.at(to);
  }
  return 0;
}

// What a step along an axis of the pixels adds to a coordinate. Zero where the header gives none.
double FitsStep(const CardIndex& header, int coordinate, int axis) {
  const auto cd = header.Number(std::format("cd{}_{}", coordinate, axis));
  const auto pc = header.Number(std::format("pc{}_{}", coordinate, axis));
  const auto step = header.Number(std::format("cdelt{}", coordinate));
  if (pc) return *pc * step.value_or(1);
  return cd.value_or(coordinate == axis ? step.value_or(0) : 0);
}

}  // namespace

std::array<double, 3> FitsVoxel(const CardIndex& header, int depth_axis) {
  const auto ratio = [&](int axis) {
    return FitsUnitRatio(header.Text(std::format("cunit{}", axis)), header.Text("cunit1"));
  };
  // A wavelength has the unit of a length, but is no side of anything.
  const std::string_view type = header.Text(std::format("ctype{}", depth_axis));
  if (ratio(depth_axis) == 0 || type.starts_with("WAVE") || type.starts_with("AWAV")) return {};
  const std::array axes{1, 2, depth_axis};
  std::array<double, 3> sides{};
  for (std::size_t i = 0; i < sides.size(); ++i) {
    for (const int coordinate : axes)
      sides[i] = std::hypot(sides[i], ratio(coordinate) * FitsStep(header, coordinate, axes[i]));
    if (!std::isfinite(sides[i])) return {};
  }
  return sides;
}

}  // namespace sluice::codecs
