#include "client/call_failure.h"

#include <absl/strings/match.h>

#include <format>

#include "proto/transport.h"

namespace sluice::client {
namespace {

// gRPC has one code for every connection that fails, so only its words tell them apart.
std::string_view TlsCause(const ClientOptions& options, std::string_view words) {
  const auto says = [&](std::string_view part) { return absl::StrContainsIgnoreCase(words, part); };
  const bool hung_up = says("socket closed") || says("connection reset") || says("broken pipe");
  if (!options.UsesTls()) {
    return hung_up && !wire::IsUnixSocket(options.address)
               ? "it hung up; if it uses TLS, give --tls or --tls-ca"
               : "";
  }
  if (says("empty address list")) {  // No connection could be set up with these credentials.
    if (options.tls_ca.empty() && options.tls_client_cert.empty()) {
      return "this host has no CA certificates; install them, or give --tls-ca";
    }
    return "the TLS files are damaged, or the key is not that of the client certificate";
  }
  if (says("not in peer certificate") || says("hostname verification")) {
    return "its certificate is for another name; see --tls-name";
  }
  if (says("certificate has expired")) return "its certificate has expired";
  if (says("certificate verify failed")) {
    return "its certificate is not signed by a trusted CA; see --tls-ca";
  }
  if (says("wrong version number") || (says("handshake") && hung_up)) {
    return "it does not seem to use TLS";
  }
  if (!hung_up && !says("alert") && !says("unwrap")) return "";
  return options.tls_client_cert.empty()
             ? "it hung up; if it uses mutual TLS, give --tls-client-cert and --tls-client-key"
             : "it hung up, as it does when it does not trust the client certificate";
}

std::string_view AddressCause(std::string_view address) {
  if (absl::StartsWithIgnoreCase(address, "http://") ||
      absl::StartsWithIgnoreCase(address, "https://") ||
      absl::StartsWithIgnoreCase(address, "grpc://")) {
    return "an address is HOST:PORT, and not a URL";
  }
  return absl::StrContains(address, ':') ? "" : "without a port it means 443; give HOST:PORT";
}

std::string CauseOf(const ClientOptions& options, const grpc::Status& status) {
  const std::string& words = status.error_message();
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
    return std::format("no answer within {} s",
                       std::chrono::duration<double>(options.timeout).count());
  }
  if (words.empty()) return "what listens there did not answer as a Sluice server does";
  std::string_view cause = TlsCause(options, words);
  if (cause.empty()) cause = AddressCause(options.address);
  return cause.empty() ? words : std::format("{} ({})", cause, words);
}

}  // namespace

std::string ExplainFailure(const ClientOptions& options, const grpc::Status& status) {
  const std::string& address = options.address;
  switch (status.error_code()) {
    case grpc::UNAUTHENTICATED:
      return options.token_file.empty()
                 ? std::format("the server at {} needs a token; give --token-file", address)
                 : std::format("the server at {} refused the token in {}", address,
                               options.token_file);
    case grpc::RESOURCE_EXHAUSTED:
      return std::format("the server at {} is busy: {}", address, status.error_message());
    default:
      return std::format("cannot reach a server at {}: {}", address, CauseOf(options, status));
  }
}

}  // namespace sluice::client
