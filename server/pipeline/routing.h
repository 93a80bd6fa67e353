#pragma once

#include "server/pipeline/pipeline.h"
#include "server/pipeline/task.h"

namespace sluice::server {

// Chooses the engine and the codecs of an image's planned tasks, and so where their pixels lie.
// They have one GPU at most. It stops at a task that is too large, alone or beside those before it,
// fails that one, and returns false.
bool RouteResults(Pipeline& pipeline, ImageTask& first);

}  // namespace sluice::server
