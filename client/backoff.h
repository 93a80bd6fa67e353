#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace sluice::client {

constexpr std::chrono::milliseconds kLongestPause{2000};

// Exponential backoff: the pause after this many failures in a row. It doubles from 100 ms up to
// `longest`. Jitter takes up to half off, so that the clients of a restarted server do not all
// return at once.
inline std::chrono::milliseconds Backoff(int failures,
                                         std::chrono::milliseconds longest = kLongestPause) {
  thread_local std::minstd_rand random(std::random_device{}());
  const long most = std::min(50L << std::min(failures, 16), longest.count());
  return std::chrono::milliseconds(std::uniform_int_distribution(most / 2, most)(random));
}

}  // namespace sluice::client
