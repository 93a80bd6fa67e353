#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "codecs/jpeg/scan_walk.h"

namespace sluice::codecs {

// Queues WalkStretch of each stretch, of which there is at least one. The GPU must be able to reach
// all that the arguments point to.
void QueueStretchWalk(const ScanCodes* codes, const std::uint32_t* words,
                      std::span<const Stretch> stretches, Shortcut* shortcuts, cudaStream_t stream);

}  // namespace sluice::codecs
