#pragma once

#include <variant>

#include "server/logging.h"
#include "server/pipeline/pipeline.h"
#include "server/processors.h"
#include "server/rpc/config.h"

namespace sluice::server {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

struct Settings {
  LogConfig log;
  ProcessorChoice processors;
  int threads = AvailableCores();
  PipelineConfig pipeline;
  RpcConfig rpc;
};

// From the flags and the environment. Or the exit status, where it has printed help or an error.
std::variant<Settings, int> ParseSettings(int argc, const char* const* argv);

}  // namespace sluice::server
