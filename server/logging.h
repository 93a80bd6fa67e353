#pragma once

#include <string>

namespace sluice::server {

struct LogConfig {
  std::string level = "info";
  std::string format = "text";
};

// Sends spdlog's messages, and gRPC's with them, to stderr. Call it once, before threads start.
void StartLogging(const LogConfig& config);

}  // namespace sluice::server
