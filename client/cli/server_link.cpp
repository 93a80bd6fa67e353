#include "client/cli/server_link.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <thread>
#include <vector>

#include "common/chain.h"

namespace sluice::cli {
namespace {

std::string StartPrivateServer(std::optional<PrivateServer>& server, const Recipe& recipe) {
  // A typing error need not wait for a GPU to start. A named server may know more filters.
  const Chain checked(recipe.steps, recipe.options);
  std::vector<std::string> flags;
  if (checked.options().implementation == "cpu") flags = {"--backend", "cpu"};
  // A limit, not an allocation. The server inherits it, unless the user has set another.
  setenv("SLUICE_SHARED_MIB", std::to_string(kMaxSharedBytes >> 20).c_str(), /*overwrite=*/0);
  return server.emplace(flags).address();
}

}  // namespace

ServerLink::ServerLink(const std::string& address, const Recipe& recipe)
    : client_({.address = address.empty() ? StartPrivateServer(own_, recipe) : address}),
      info_(client_.Info()) {}

std::uint64_t ServerLink::max_file_bytes() const {
  const auto limit = std::ranges::find(info_.limits, "max_file_bytes", &Quantity::name);
  return limit == info_.limits.end() ? std::numeric_limits<std::uint64_t>::max() : limit->value;
}

// Eight connections fill a loopback socket, and fewer threads a memory-backed folder.
int UsefulThreads() {
  return std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / 2, 2, 8);
}

}  // namespace sluice::cli
