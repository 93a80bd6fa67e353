#pragma once

#include "server/pipeline/task.h"

namespace sluice::server {

// Warns where a decoded task's i32, u32 or f64 samples will lose digits as f32 or f16, and likewise
// for the results that inherit its input. It may read all such samples, so keep a large image off
// the threads of gRPC and of the lanes.
void WarnOfLostDigits(ImageTask& first);

}  // namespace sluice::server
