#include "common/plan/resampling.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <format>
#include <limits>
#include <numbers>

#include "common/base/fields.h"
#include "sluice/status.h"

namespace sluice {
namespace {

constexpr double kLanczosLobes = 3;
constexpr unsigned kWeightsBetweenCheckpoints = 1 << 16;

// sinc(x) * sinc(x / 3), with the first sine worked out from the second.
double Lanczos(double x) {
  if (x >= kLanczosLobes || x == std::round(x)) return x == 0 ? 1 : 0;
  const double third = std::numbers::pi * x / kLanczosLobes;
  const double sine = std::sin(third);
  return (3 - 4 * sine * sine) * sine * sine / (3 * third * third);
}

// Keys's, with a slope of -0.5 at 1.
double Cubic(double x) {
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

// `step` is an output's width in input samples, and `distance` is between their centres.
double ResamplingWeight(Interpolation interpolation, double step, double distance) {
  const double x = std::abs(distance) / std::max(step, 1.0);
  switch (interpolation) {
    case Interpolation::kLanczos:
      return Lanczos(x);
    case Interpolation::kCubic:
      return Cubic(x);
    case Interpolation::kLinear:
      return std::max(0.0, 1 - x);
    default:
      return std::clamp((step + 1) / 2 - std::abs(distance), 0.0, std::min(step, 1.0));
  }
}

int LongestRun(const Resampling& line) {
  return static_cast<int>(std::min<double>(std::ceil(line.Support()) + 1, line.from));
}

// Counted from the centre of the first input.
double CentreOf(const Resampling& line, int output) {
  return line.first + (line.outputs.PlaceOf(output) + 0.5) * line.step() - 0.5;
}

}  // namespace

Shape Sizing::Apply(const Shape& shape) const {
  if (in_depth) {
    if (block > shape.height) {
      throw Error(Reason::kBadStep,
                  std::format("a depth of {} holds no block of {}", shape.height, block),
                  fields::kSteps);
    }
    Sizing plain = *this;
    plain.in_depth = false;
    const int slices = plain.Apply({shape.height, shape.height}).height;
    return {shape.width, slices, shape.channels, shape.type};
  }
  if (block > std::min(shape.width, shape.height)) {
    throw Error(Reason::kBadStep,
                std::format("an image of {}x{} holds no block of {} pixels a side", shape.width,
                            shape.height, block),
                fields::kSteps);
  }
  if (block > 0) return {shape.width / block, shape.height / block, shape.channels, shape.type};
  if (covers) {
    // The other side is rounded down, as in torchvision's Resize.
    const bool by_width = std::int64_t{width} * shape.height >= std::int64_t{height} * shape.width;
    const auto [to, from] =
        by_width ? std::pair(width, shape.width) : std::pair(height, shape.height);
    if (!enlarge && to > from) return shape;
    const auto scaled = [&](std::int64_t side) {
      return static_cast<int>(
          std::clamp<std::int64_t>(side * to / from, 1, std::numeric_limits<int>::max()));
    };
    return {scaled(shape.width), scaled(shape.height), shape.channels, shape.type};
  }
  const double across = width > 0 ? static_cast<double>(width) / shape.width : HUGE_VAL;
  const double down = height > 0 ? static_cast<double>(height) / shape.height : HUGE_VAL;
  const double fit = factor > 0 ? factor : std::min(across, down);
  const auto scaled = [&](int side, double own) {
    const double wanted = stretch ? own : fit;
    const double rounded = std::round(side * (enlarge ? wanted : std::min(wanted, 1.0)));
    return static_cast<int>(std::clamp<double>(rounded, 1, std::numeric_limits<int>::max()));
  };
  return {scaled(shape.width, across), scaled(shape.height, down), shape.channels, shape.type};
}

double Resampling::Support() const {
  if (interpolation == Interpolation::kArea) return step() + 1;
  const double lobes = interpolation == Interpolation::kCubic ? 2 : kLanczosLobes;
  return 2 * std::max(step(), 1.0) * (interpolation == Interpolation::kLinear ? 1 : lobes);
}

Interval Resampling::InputOf(Interval written) const {
  const double start = std::max(0.0, std::ceil(CentreOf(*this, written.first) - Support() / 2));
  const double last =
      std::min(from - 1.0, std::floor(CentreOf(*this, written.end() - 1) + Support() / 2));
  const int index = inputs.IndexOf(static_cast<int>(start));
  return {index, inputs.IndexOf(static_cast<int>(last)) - index + 1};
}

std::size_t ResamplingTaps::Bytes(const Resampling& line) {
  return (LongestRun(line) * sizeof(float) + sizeof(Interval)) * line.count();
}

ResamplingTaps::ResamplingTaps(const Resampling& line, const std::function<void()>& checkpoint)
    : pitch(LongestRun(line)) {
  weights.reserve(static_cast<std::size_t>(pitch) * line.count());
  runs.reserve(line.count());
  std::vector<double> run;
  run.reserve(pitch);
  auto step = [&, steps = 0U]() mutable {
    if (++steps % kWeightsBetweenCheckpoints == 0) checkpoint();
  };
  for (int output = 0; output < line.count(); ++output) {
    const double centre = CentreOf(line, output);
    const auto weight = [&](int at) {
      return ResamplingWeight(line.interpolation, line.step(), line.inputs.PlaceOf(at) - centre);
    };
    const Interval inputs = line.InputOf({output, 1});
    int first = inputs.first;
    int last = inputs.end() - 1;
    // A weight of nothing would still let a NaN through.
    while (first < last && std::abs(weight(first)) < 1e-9) ++first;
    while (first < last && std::abs(weight(last)) < 1e-9) --last;
    run.clear();
    double sum = 0;
    for (int at = first; at <= last; ++at, step()) sum += run.emplace_back(weight(at));
    for (const double value : run) {
      weights.push_back(static_cast<float>(value / sum));
      step();
    }
    weights.resize(static_cast<std::size_t>(pitch) * (output + 1));
    runs.push_back({first, last - first + 1});
  }
}

}  // namespace sluice
