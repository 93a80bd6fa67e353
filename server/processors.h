#pragma once

#include <string>
#include <vector>

#include "common/base/cores.h"
#include "server/pipeline/engine.h"

namespace sluice::server {

// What the operator asked for.
struct ProcessorChoice {
  std::string backend = "auto";
  std::string codec = "auto";
  std::vector<int> devices;  // Empty: every visible GPU that works.
};

// The GPUs, and then the CPU, which always comes so that a GPU server can run `--impl cpu`. Sets
// `reason` to why the first is what it is. Throws where a GPU that was asked for cannot be used.
std::vector<Processor> OpenProcessors(const ProcessorChoice& choice, std::shared_ptr<Cores> cores,
                                      std::string& reason);

}  // namespace sluice::server
