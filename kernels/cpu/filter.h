#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "common/base/cores.h"
#include "kernels/work.h"

// Filters images in host memory, without a server.
namespace sluice::cpu {

// The size of Work::scratch for this image, when up to `threads` work on it.
std::size_t ScratchBytes(const Plan& plan, const Shape& input, int threads);

// Returns when every output is written. It runs on the calling thread, and on the spare ones of
// `cores`, each of which calls `pause` every few milliseconds. Throws as CheckBatch does before it
// writes anything, and also for a view of device memory. Thread-safe.
void Filter(std::span<const Work> batch, Cores& cores, const std::function<void()>& pause = [] {});

}  // namespace sluice::cpu
