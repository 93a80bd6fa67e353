#pragma once

#include <cstddef>
#include <memory>

#include "native/cuda/gpu.h"

namespace sluice::native {

// Memory on the current GPU, for work in `stream`, that is handed to a caller. The caller may use
// it in any stream, and may drop it while that work is still queued. It goes back to the pool at
// the next ReleaseDroppedBuffers.
std::shared_ptr<void> AllocateBuffer(std::size_t bytes, cudaStream_t stream);

// This would spoil the capture of a graph in any stream. A buffer may be dropped during one, as by
// a garbage collector, so its end leaves the work to this. Thread-safe.
void ReleaseDroppedBuffers();

}  // namespace sluice::native
