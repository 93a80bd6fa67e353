#include "client/cli/server_link.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <vector>

#include "common/base/cores.h"
#include "common/base/text.h"
#include "proto/transport.h"

namespace sluice::cli {
namespace {

constexpr std::size_t kMaxSharedBytes = std::size_t{8} << 30;

std::optional<std::uint64_t> Find(const std::vector<Quantity>& quantities, std::string_view name) {
  const auto found = std::ranges::find(quantities, name, &Quantity::name);
  return found == quantities.end() ? std::nullopt : std::optional(found->value);
}

std::string StartPrivateServer(std::optional<PrivateServer>& server, const Options& options) {
  std::vector<std::string> flags;
  if (options.implementation == "cpu") flags = {"--backend", "cpu"};
  // This is a limit, and allocates nothing. The server inherits it, unless the user has set
  // another.
  setenv("SLUICE_SHARED_MIB", std::to_string(kMaxSharedBytes >> 20).c_str(), /*overwrite=*/0);
  // Its only client is this program, which does not change a file once it has sent it.
  setenv("SLUICE_COPY_SHARED_FILES", "false", /*overwrite=*/0);
  return server.emplace(flags).address();
}

}  // namespace

ServerLink::ServerLink(const ServerChoice& choice, const Options& options)
    : client_(choice.named() ? ClientOf(choice)
                             : Client({.address = StartPrivateServer(own_, options)})),
      info_(client_.Info()),
      // Nothing restarts a private server.
      reconnect_timeout_(ToMilliseconds(choice.named() ? choice.retry_seconds : 0)) {}

Job ServerLink::Start(Recipe recipe, JobOptions options) const {
  options.reconnect_timeout = reconnect_timeout_;
  return client_.Start(std::move(recipe), options);
}

ServerInfo ServerLink::LatestInfo() const {
  try {
    return own_ ? client_.Info() : info_;
  } catch (const Error&) {
    return info_;
  }
}

std::uint64_t ServerLink::Limit(std::string_view name) const {
  return Find(info_.limits, name).value_or(std::numeric_limits<std::uint64_t>::max());
}

int ServerLink::threads() const {
  return static_cast<int>(Find(info_.limits, "threads").value_or(0));
}

std::size_t ServerLink::free_shared_bytes() const {
  const std::uint64_t limit = Find(info_.limits, "shared_bytes").value_or(0);
  const std::uint64_t used = Find(info_.usage, "shared_bytes").value_or(0);
  return std::min(limit - std::min(used, limit), kMaxSharedBytes);
}

Client ClientOf(const ServerChoice& choice) {
  const ClientOptions& options = choice.client;
  if (!options.token_file.empty() && !options.UsesTls() &&
      !std::ranges::all_of(Split(options.address, ','), wire::IsLocal)) {
    std::cerr << "sluice: warning: without --tls, anyone on the network can read the token\n";
  }
  return Client(options);
}

std::chrono::milliseconds ToMilliseconds(double seconds) {
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

// More than eight do not help: eight connections fill a loopback socket, and fewer threads than
// that keep up with a folder in memory.
int UsefulThreads() { return std::clamp(AvailableCores() / 2, 2, 8); }

}  // namespace sluice::cli
