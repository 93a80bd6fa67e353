#include "client/shared_memory/result_size_estimator.h"

#include <algorithm>

namespace sluice::client {
namespace {

constexpr std::size_t kRemembered = 64;
constexpr double kFirstGrowth = 2;
constexpr double kMargin = 1.25;
constexpr std::size_t kHeaderBytes = 4096;
constexpr double kPastAnyRegion = 0x1p50;

}  // namespace

std::size_t ResultSizeEstimator::Estimate(const Input& input) const {
  if (const auto exact = ExactSize(input); exact && !enlarges_) return *exact;
  const auto size = static_cast<double>(input.bytes.size());
  const std::scoped_lock lock(mutex_);
  double guess = kFirstGrowth * size;
  if (!recent_.empty()) {
    Sizes largest;
    double growth = 0;
    for (const Sizes& seen : recent_) {
      largest = {std::max(largest.input, seen.input), std::max(largest.result, seen.result)};
      growth = std::max(growth, seen.result / seen.input);
    }
    // Tiny files grow the most, which says little of large ones: the largest result caps it.
    guess = std::min(growth * size, largest.result * std::max(1.0, size / largest.input));
  }
  return static_cast<std::size_t>(std::min(kMargin * guess, kPastAnyRegion)) + kHeaderBytes;
}

void ResultSizeEstimator::Learn(const Input& input, std::size_t result_bytes) {
  const std::optional<std::size_t> exact = ExactSize(input);
  if (exact && result_bytes > *exact) enlarges_ = true;
  if (input.bytes.size() == 0 || (exact && !enlarges_)) return;
  const std::scoped_lock lock(mutex_);
  recent_.push_back({static_cast<double>(input.bytes.size()), static_cast<double>(result_bytes)});
  if (recent_.size() > kRemembered) recent_.pop_front();
}

std::optional<std::size_t> ResultSizeEstimator::ExactSize(const Input& input) const {
  if (!input.results.empty() && input.results.front() != 0) return std::nullopt;
  const Format format = input.recipe.encoding.value_or(encoding_).format.value_or(Format::kRaw);
  if (!input.raw || format != Format::kRaw) return std::nullopt;
  const Options& options = input.recipe.options ? *input.recipe.options : options_;
  // The size comes from the input's length, since nothing has checked its shape yet.
  return input.bytes.size() / SampleBytes(input.raw->type) *
         SampleBytes(options.output_type.value_or(input.raw->type));
}

}  // namespace sluice::client
