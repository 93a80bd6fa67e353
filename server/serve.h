#pragma once

#include <functional>

#include "server/pipeline/engine.h"

namespace sluice::server {

// The whole of sluice-server: serves until SIGTERM, SIGINT or the loss of a GPU, and returns the
// exit status. `adapt` may change each processor before it is put to work.
int Serve(
    int argc, const char* const* argv,
    const std::function<void(Processor&)>& adapt = [](Processor& /*processor*/) {});

}  // namespace sluice::server
