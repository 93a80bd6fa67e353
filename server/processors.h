#pragma once

#include <string>
#include <vector>

#include "common/base/cores.h"
#include "server/pipeline/engines.h"

namespace sluice::server {

// What the operator asked for.
struct ProcessorChoice {
  std::string backend = "auto";
  std::string codec = "auto";
  std::string open_gpus = "first";
  std::vector<int> devices;  // Empty: every visible GPU that works.
};

struct OpenedProcessors {
  Processors first;
  LateProcessors late;
};

// The GPUs, unless they may come late, and then the CPU, which always comes so that a GPU server
// can run `--impl cpu`. Throws where a GPU that was asked for cannot be used.
OpenedProcessors OpenProcessors(const ProcessorChoice& choice, std::shared_ptr<Cores> cores);

}  // namespace sluice::server
