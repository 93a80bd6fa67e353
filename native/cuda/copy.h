#pragma once

#include <cuda_runtime_api.h>

#include "sluice/array.h"

namespace sluice::native {

// Queues a copy between two device arrays of one shape and any strides, as one launch.
// `packed_rows` says that in both each row is one run of bytes.
void CopyOnDevice(const ConstArrayView& from, const ArrayView& to, bool packed_rows,
                  cudaStream_t stream);

}  // namespace sluice::native
