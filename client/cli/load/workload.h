#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/load/settings.h"
#include "client/cli/server_link.h"

namespace sluice::cli {

struct TestImage {
  std::string name;
  Input input;
};

// The images that a load test sends in turn: at least one, and few enough to keep in memory.
// Throws kBadOption.
std::vector<TestImage> MakeWorkload(const LoadCommand& command, const ServerLink& server);

std::size_t TotalBytes(const std::vector<TestImage>& images);

}  // namespace sluice::cli
