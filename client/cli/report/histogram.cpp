#include "client/cli/report/histogram.h"

#include <algorithm>
#include <cmath>

namespace sluice::cli {
namespace {

constexpr double kBucketRatio = 1.01;

Histogram::Seconds Middle(long bucket) {
  return std::chrono::duration<double, std::nano>(std::pow(kBucketRatio, bucket));
}

}  // namespace

void Histogram::Add(std::chrono::nanoseconds duration) {
  const double nanoseconds = std::max(1.0, static_cast<double>(duration.count()));
  ++buckets_[std::lround(std::log(nanoseconds) / std::log(kBucketRatio))];
  ++count_;
  sum_ += duration;
  largest_ = std::max<Seconds>(largest_, duration);
}

Histogram::Seconds Histogram::Quantile(double fraction) const {
  if (fraction >= 1) return largest_;
  auto bucket = buckets_.begin();
  for (std::uint64_t seen = bucket->second; seen < fraction * count_; seen += bucket->second) {
    ++bucket;
  }
  return std::min(Middle(bucket->first), largest_);
}

std::vector<std::pair<Histogram::Seconds, std::uint64_t>> Histogram::Buckets() const {
  std::vector<std::pair<Seconds, std::uint64_t>> buckets;
  buckets.reserve(buckets_.size());
  for (const auto& [bucket, count] : buckets_) buckets.emplace_back(Middle(bucket), count);
  return buckets;
}

}  // namespace sluice::cli
