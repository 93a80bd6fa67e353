#include "client/connection.h"

#include <fcntl.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>

#include <utility>

#include "client/call_failure.h"
#include "client/member_names.h"
#include "common/base/fields.h"
#include "common/base/text.h"
#include "proto/credentials.h"
#include "proto/transport.h"

namespace sluice::client {
namespace {

// Servers hang up on a client that pings more often than they allow.
constexpr int kKeepaliveMs = 20'000;
constexpr int kKeepaliveTimeoutMs = 20'000;

// Returns read(path), or nothing for an empty path. An Error gets `option` as its field.
std::string ReadFileOption(const char* option, const std::string& path,
                           std::string (*read)(const std::string&)) {
  try {
    return path.empty() ? "" : read(path);
  } catch (const Error& error) {
    throw Error(error.reason(), error.what(), option);
  }
}

ClientOptions WithTrimmedAddress(ClientOptions options) {
  options.address = std::string(Trim(options.address));
  return options;
}

std::shared_ptr<grpc::ChannelCredentials> CredentialsFor(const ClientOptions& options) {
  if (!options.UsesTls()) return grpc::InsecureChannelCredentials();
  if (options.tls_client_cert.empty() != options.tls_client_key.empty()) {
    const char* unset =
        options.tls_client_key.empty() ? fields::kTlsClientKey : fields::kTlsClientCert;
    throw Error(WithMemberNames(
        {Reason::kBadOption, "a client certificate and its key go together", unset, {{unset}}}));
  }
  wire::StartOpenssl();
  return grpc::SslCredentials(
      {.pem_root_certs = ReadFileOption(fields::kTlsCa, options.tls_ca, wire::ReadPem),
       .pem_private_key =
           ReadFileOption(fields::kTlsClientKey, options.tls_client_key, wire::ReadPem),
       .pem_cert_chain =
           ReadFileOption(fields::kTlsClientCert, options.tls_client_cert, wire::ReadPem)});
}

}  // namespace

Connector::Connector(ClientOptions options)
    : options_(WithTrimmedAddress(std::move(options))),
      addresses_(options_.address),
      credentials_(CredentialsFor(options_)) {
  if (!options_.token_file.empty()) {
    authorization_ = std::string(wire::kBearer) +
                     ReadFileOption(fields::kTokenFile, options_.token_file, wire::ReadToken);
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
  Status failure = ExplainFailure(options_, status);
  if (status.error_code() == grpc::RESOURCE_EXHAUSTED) throw ServerBusy(std::move(failure));
  throw Error(std::move(failure));
}

}  // namespace sluice::client
