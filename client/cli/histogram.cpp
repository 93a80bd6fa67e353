#include "client/cli/histogram.h"

#include <algorithm>
#include <cmath>

namespace sluice::cli {
namespace {

constexpr double kBucketRatio = 1.01;

}  // namespace

void Histogram::Add(std::chrono::nanoseconds duration) {
  const double nanoseconds = std::max(1.0, static_cast<double>(duration.count()));
  ++buckets_[std::lround(std::log(nanoseconds) / std::log(kBucketRatio))];
  ++count_;
  sum_ += duration;
}

Histogram::Seconds Histogram::Quantile(double fraction) const {
  auto bucket = buckets_.begin();
  for (std::uint64_t seen = bucket->second; seen < fraction * count_; seen += bucket->second) {
    ++bucket;
  }
  return std::chrono::duration<double, std::nano>(std::pow(kBucketRatio, bucket->first));
}

}  // namespace sluice::cli
