#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "codecs/jpeg/scan_walk.h"

namespace sluice::codecs {

// Queues WalkSegment of each segment, of which there is at least one. The GPU must be able to reach
// all that the arguments point to.
void QueueSegmentWalk(const ScanCodes* codes, const std::uint32_t* words,
                      std::span<const ScanSegment> segments, McuRun* runs, cudaStream_t stream);

}  // namespace sluice::codecs
