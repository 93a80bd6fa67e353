#include "bench/reference/resize.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace sluice::reference {
namespace {

using Weights = std::vector<std::vector<std::pair<std::size_t, double>>>;  // For each output.

// Of the input that covers [at, at + 1), for the output that covers [left, right).
double WeightOf(Resize::Method method, double at, double left, double right) {
  if (method == Resize::Method::kArea) {
    return std::max(0.0, std::min(right, at + 1) - std::max(left, at));
  }
  const double x = std::abs(at + 0.5 - (left + right) / 2) / std::max(1.0, right - left);
  if (method == Resize::Method::kLinear) return std::max(0.0, 1 - x);
  const double angle = std::numbers::pi * x;
  if (x == 0) return 1;
  return x < 3 ? 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle) : 0;
}

Weights WeightsOf(Resize::Method method, int from, int to) {
  Weights all(to);
  const double ratio = static_cast<double>(from) / to;
  const double reach = 3 * std::max(1.0, ratio) + 1;
  for (int output = 0; output < to; ++output) {
    const double left = output * ratio;
    double sum = 0;
    for (auto at = static_cast<int>(std::max(0.0, left - reach));
         at < std::min<double>(from, left + ratio + reach); ++at) {
      const double weight = WeightOf(method, at, left, left + ratio);
      sum += all[output].emplace_back(at, std::abs(weight) > 1e-9 ? weight : 0).second;
    }
    // A NaN spoils an output from its first weight to its last, zeros between them included.
    const auto counts = [](const auto& term) { return term.second != 0; };
    all[output].erase(all[output].begin(), std::ranges::find_if(all[output], counts));
    while (!counts(all[output].back())) all[output].pop_back();
    for (auto& [at, weight] : all[output]) weight /= sum;
  }
  return all;
}

// The image is `outer` blocks of `from` lines, each of `inner` samples.
std::vector<double> Along(const Weights& weights, const std::vector<double>& image,
                          std::size_t outer, std::size_t inner) {
  const std::size_t from = image.size() / outer / inner;
  std::vector<double> result(outer * weights.size() * inner);
  double* line = result.data();
  for (std::size_t block = 0; block < outer; ++block) {
    for (const auto& output : weights) {
      for (const auto& [at, weight] : output) {
        const double* input = &image[(block * from + at) * inner];
        for (std::size_t i = 0; i < inner; ++i) line[i] += weight * input[i];
      }
      line += inner;
    }
  }
  return result;
}

// Returns the largest sum.
double MakeAbsolute(Weights& weights) {
  double largest = 0;
  for (auto& output : weights) {
    double sum = 0;
    for (auto& [at, weight] : output) sum += weight = std::abs(weight);
    largest = std::max(largest, sum);
  }
  return largest;
}

}  // namespace

Resized Apply(const Resize& resize, std::vector<double> image, const Shape& shape, bool alpha) {
  const std::size_t channels = shape.channels;
  const std::size_t last = channels - 1;
  for (std::size_t at = 0; alpha && at < image.size(); at += channels) {
    for (std::size_t c = 0; c < last; ++c) image[at + c] *= image[at + last];
  }
  Weights across = WeightsOf(resize.method, shape.width, resize.width);
  Weights down = WeightsOf(resize.method, shape.height, resize.height);
  const auto both_ways = [&] {
    return Along(down, Along(across, image, shape.height, channels), 1, resize.width * channels);
  };
  Resized resized{.samples = both_ways()};
  resized.weight = MakeAbsolute(across) * MakeAbsolute(down);
  if (!alpha) return resized;

  for (double& sample : image) sample = std::abs(sample);
  const std::vector<double> magnitudes = both_ways();
  for (std::size_t at = 0; at < magnitudes.size(); at += channels) {
    const double coverage = resized.samples[at + last];
    resized.cancellation.push_back(coverage == 0 ? 1 : magnitudes[at + last] / std::abs(coverage));
    for (std::size_t c = 0; c < last; ++c) {
      resized.samples[at + c] = coverage == 0 ? 0 : resized.samples[at + c] / coverage;
    }
  }
  return resized;
}

}  // namespace sluice::reference
