#include "proto/transport.h"

#include <grpc/impl/channel_arg_names.h>
#include <sys/socket.h>

#include "common/base/text.h"

namespace sluice::wire {

const std::size_t kChunkBytes = std::size_t{1} << 20;

std::vector<std::pair<const char*, int>> TransportArguments() {
  return {
      // A fixed window bounds what a stream that is not read can buffer.
      {GRPC_ARG_HTTP2_BDP_PROBE, 0},
      {GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20},
      // A chunk fits one frame, and so one write to the socket.
      {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 << 20},
  };
}

bool IsUnixSocket(std::string_view address) {
  return address.starts_with("unix:") || address.starts_with("unix-abstract:");
}

bool IsLocal(std::string_view address) {
  if (IsUnixSocket(address)) return true;
  const std::string host = Lower(address.substr(0, address.rfind(':')));
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

std::optional<std::string> UnixPath(std::string_view address) {
  constexpr std::string_view kScheme = "unix:";
  if (!address.starts_with(kScheme)) return std::nullopt;
  return std::string(address.substr(kScheme.size()));
}

std::optional<sockaddr_un> SocketAddress(std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return std::nullopt;
  path.copy(address.sun_path, path.size());
  return address;
}

Descriptor ConnectToUnixSocket(std::string_view path) {
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const std::optional<sockaddr_un> peer = SocketAddress(path);
  if (!peer ||
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&*peer), sizeof *peer) != 0) {
    connection.Close();
  }
  return connection;
}

}  // namespace sluice::wire
