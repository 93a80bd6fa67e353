#include "client/connection.h"

#include <fcntl.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>

#include <utility>

#include "client/call_failure.h"
#include "common/base/text.h"
#include "proto/credentials.h"
#include "proto/transport.h"

namespace sluice::client {
namespace {

// Servers hang up on a client that pings more often than they allow.
constexpr int kKeepaliveMs = 20'000;
constexpr int kKeepaliveTimeoutMs = 20'000;

std::shared_ptr<grpc::ChannelCredentials> CredentialsFor(const ClientOptions& options) {
  if (!options.UsesTls()) return grpc::InsecureChannelCredentials();
  if (options.tls_client_cert.empty() != options.tls_client_key.empty()) {
    throw Error(
        Reason::kBadOption,
        "a client certificate and its key go together (--tls-client-cert, --tls-client-key)");
  }
  const auto read = [](const std::string& path) { return path.empty() ? "" : wire::ReadPem(path); };
  return grpc::SslCredentials({.pem_root_certs = read(options.tls_ca),
                               .pem_private_key = read(options.tls_client_key),
                               .pem_cert_chain = read(options.tls_client_cert)});
}

}  // namespace

Connector::Connector(ClientOptions options)
    : options_(std::move(options)),
      addresses_(options_.address),
      credentials_(CredentialsFor(options_)) {
  if (!options_.token_file.empty()) {
    authorization_ = std::string(wire::kBearer) + wire::ReadToken(options_.token_file);
  }
}

Connection Connector::Connect(const Route& route) const {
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
  // TLS checks the certificate against the authority.
  const std::string& authority = options_.tls_name.empty() ? route.authority : options_.tls_name;
  if (!authority.empty()) arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, authority);

  const std::optional<std::string> path = wire::UnixPath(route.target);
  Descriptor connected = path ? wire::ConnectToUnixSocket(*path) : Descriptor(-1);
  const int copy = fcntl(connected.get(), F_DUPFD_CLOEXEC, 0);  // gRPC closes this one.
  if (copy < 0)
    return {.channel = grpc::CreateCustomChannel(route.target, credentials_, arguments)};
  if (authority.empty()) arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  return {std::make_unique<UnixSocket>(std::move(connected),
                                       std::chrono::milliseconds(kKeepaliveTimeoutMs)),
          grpc::CreateCustomInsecureChannelFromFd(route.target, copy, arguments)};
}

void Connector::Authorize(grpc::ClientContext& context) const {
  if (authorization_.empty()) return;
  context.AddMetadata(std::string(wire::kAuthorizationKey), authorization_);
}

void Connector::Throw(const grpc::Status& status) const {
  if (status.error_code() == grpc::INVALID_ARGUMENT) {
    throw Error(Reason::kBadRequest, Printable(status.error_message()));
  }
  const std::string message = Printable(ExplainFailure(options_, status));
  if (status.error_code() == grpc::RESOURCE_EXHAUSTED) throw Busy(message);
  throw Error(Reason::kUnavailable, message);
}

}  // namespace sluice::client
