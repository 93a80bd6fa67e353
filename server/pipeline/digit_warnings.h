#pragma once

#include "server/pipeline/task.h"

namespace sluice::server {

// Warns where a decoded task's i32, u32 or f64 samples will lose digits as f32 or f16.
void WarnOfLostDigits(ImageTask& task);

}  // namespace sluice::server
