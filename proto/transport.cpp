#include "proto/transport.h"

#include <grpc/impl/channel_arg_names.h>
#include <sys/socket.h>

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

}  // namespace sluice::wire
