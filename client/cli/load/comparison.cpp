#include "client/cli/load/comparison.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <format>

#include "common/base/samples.h"
#include "common/plan/any_sample.h"

namespace sluice::cli {
namespace {

constexpr double kFloatLevel = 1e-4;
constexpr int kBlockSide = 32;
constexpr double kCodecMargin = 1.5;

double SampleAt(ConstImageView image, std::size_t index) {
  return ReadAnySample(image.data, image.shape.type, index);
}

double LargestFinite(ConstImageView image) {
  double largest = 0;
  for (std::size_t i = 0; i < image.shape.samples(); ++i) {
    const double size = std::abs(SampleAt(image, i));
    if (std::isfinite(size)) largest = std::max(largest, size);
  }
  return largest;
}

double BlockError(ConstImageView got, ConstImageView want, int left, int top) {
  const Shape& shape = want.shape;
  const int bottom = std::min(top + kBlockSide, shape.height);
  const std::size_t length = std::min(kBlockSide, shape.width - left) * shape.channels;
  double squares = 0;
  for (int y = top; y < bottom; ++y) {
    const std::size_t first = (static_cast<std::size_t>(y) * shape.width + left) * shape.channels;
    for (std::size_t i = first; i < first + length; ++i) {
      const double error = SampleAt(got, i) - SampleAt(want, i);
      squares += error * error;
    }
  }
  return std::sqrt(squares / (length * (bottom - top)));
}

}  // namespace

std::optional<std::string> CompareSamples(ConstImageView got, ConstImageView want,
                                          double tolerance) {
  const Shape& shape = want.shape;
  if (IsFloat(shape.type)) tolerance *= kFloatLevel * LargestFinite(want);
  for (std::size_t i = 0; i < shape.samples(); ++i) {
    const double is = SampleAt(got, i);
    const double should = SampleAt(want, i);
    if (std::isfinite(should) ? std::abs(is - should) <= tolerance : !std::isfinite(is)) continue;
    const std::size_t pixel = i / shape.channels;
    return std::format("channel {} at x={}, y={} is {:g}, not {:g}", i % shape.channels,
                       pixel % shape.width, pixel / shape.width, is, should);
  }
  return std::nullopt;
}

std::optional<std::string> CompareBlocks(ConstImageView got, ConstImageView want,
                                         ConstImageView coded, double tolerance) {
  const double level = want.shape.type == SampleType::kU16 ? 257 : 1;
  for (int top = 0; top < want.shape.height; top += kBlockSide) {
    for (int left = 0; left < want.shape.width; left += kBlockSide) {
      const double error = BlockError(got, want, left, top) / level;
      const double limit = tolerance + kCodecMargin * BlockError(coded, want, left, top) / level;
      if (error <= limit) continue;
      return std::format("the block at x={}, y={} is {:.1f} levels off (RMS), past {:.1f}", left,
                         top, error, limit);
    }
  }
  return std::nullopt;
}

}  // namespace sluice::cli
