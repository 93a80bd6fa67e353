#pragma once

#include "server/pipeline/pipeline.h"
#include "server/pipeline/task.h"

namespace sluice::server {

// Decides where a planned task is decoded, filtered and encoded, and where its pixels lie. Throws
// Error for a task that no engine has the memory for.
void RouteTask(Pipeline& pipeline, ImageTask& task);

}  // namespace sluice::server
