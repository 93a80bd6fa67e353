#include "client/connection.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <format>
#include <mutex>

#include "common/text.h"
#include "proto/transport.h"

namespace sluice::client {
namespace {

// Servers hang up on a client that pings more often than they allow.
constexpr int kKeepaliveMs = 20'000;
constexpr int kKeepaliveTimeoutMs = 20'000;

}  // namespace

std::unique_ptr<v1::FilterService::Stub> Connect(const ClientOptions& options) {
  // Otherwise gRPC shuts down and starts again between one connection and the next.
  static std::once_flag initialized;
  std::call_once(initialized, grpc_init);

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);  // A job resends images, not calls.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  // While one of gRPC's own pings is unanswered, its timeout counts instead: a minute by default.
  arguments.SetInt("grpc.http2.ping_timeout_ms", kKeepaliveTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);  // One image may take minutes.
  for (const auto& [name, value] : wire::TransportArguments()) arguments.SetInt(name, value);
  return v1::FilterService::NewStub(
      grpc::CreateCustomChannel(options.address, grpc::InsecureChannelCredentials(), arguments));
}

Error CallError(const ClientOptions& options, const grpc::Status& status) {
  std::string cause = Printable(status.error_message());
  if (status.error_code() == grpc::StatusCode::INVALID_ARGUMENT) {
    return {Reason::kBadRequest, cause};
  }
  if (status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) {
    cause = std::format("no answer within {} s",
                        std::chrono::duration<double>(options.timeout).count());
  } else if (cause.empty()) {
    cause = "what listens there did not answer as a Sluice server does";
  }
  return {Reason::kUnavailable,
          std::format("cannot reach a server at {}: {}", Printable(options.address), cause)};
}

}  // namespace sluice::client
