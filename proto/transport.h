#pragma once

#include <sys/un.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/descriptor.h"

// What both ends agree on below the messages. docs/transport.md has the measurements.
namespace sluice::wire {

// The size of the chunks into which client and server cut an image.
extern const std::size_t kChunkBytes;

// gRPC's channel arguments for windows, frames and reads.
std::vector<std::pair<const char*, int>> TransportArguments();

// The protocol of the socket on which a client offers shared memory. SharedPlaces in sluice.proto
// describes it.
constexpr std::string_view kMemorySocketSuffix = ".memory";
constexpr std::string_view kOffer = "sluice.v1";
constexpr std::string_view kOfferTaken = "ok";
constexpr std::string_view kOfferRefused = "refused";
constexpr std::size_t kSharedAlignment = 16;

bool IsUnixSocket(std::string_view address);
// Whether, by its spelling, only this host can use the address.
bool IsLocal(std::string_view address);

// The PATH of unix:PATH, and nothing for other addresses.
std::optional<std::string> UnixPath(std::string_view address);

// The address of a Unix socket, or nothing where the path is too long for one.
std::optional<sockaddr_un> SocketAddress(std::string_view path);

// Connects a non-blocking stream socket. The descriptor is invalid where nothing listens.
Descriptor ConnectToUnixSocket(std::string_view path);

}  // namespace sluice::wire
