#include "client/call_failure.h"

#include <absl/strings/match.h>

#include <format>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/member_names.h"
#include "common/base/fields.h"
#include "common/base/text.h"
#include "proto/failure.h"
#include "proto/transport.h"

namespace sluice::client {
namespace {

// Why a connection failed, in plainer words than gRPC's.
struct Diagnosis {
  std::string_view cause;
  std::string field;                    // The option at fault, if one is.
  std::vector<Suggestion> suggestions;  // The options to set.
};

Diagnosis ForWantOf(const char* option, std::string_view cause) {
  return {cause, option, {{option}}};
}

// gRPC has one code for every connection that fails, so only its words tell them apart.
std::optional<Diagnosis> DiagnoseTls(const ClientOptions& options, std::string_view words) {
  const auto says = [&](std::string_view part) { return absl::StrContainsIgnoreCase(words, part); };
  const bool hung_up = says("socket closed") || says("connection reset") || says("broken pipe");
  if (!options.UsesTls()) {
    if (!hung_up || wire::IsUnixSocket(options.address)) return std::nullopt;
    return Diagnosis{
        "it hung up, as it does if it uses TLS", fields::kTls, {{fields::kTls}, {fields::kTlsCa}}};
  }
  if (says("empty address list")) {  // No connection could be set up with these credentials.
    if (options.tls_ca.empty() && options.tls_client_cert.empty()) {
      return ForWantOf(fields::kTlsCa, "this host has no CA certificates installed");
    }
    return Diagnosis{"the TLS files are damaged, or the key is not that of the client certificate"};
  }
  if (says("not in peer certificate") || says("hostname verification")) {
    return ForWantOf(fields::kTlsName, "its certificate is for another name");
  }
  if (says("certificate has expired")) return Diagnosis{"its certificate has expired"};
  if (says("certificate verify failed")) {
    return ForWantOf(fields::kTlsCa, "its certificate is not signed by a trusted CA");
  }
  if (says("wrong version number") || (says("handshake") && hung_up)) {
    return Diagnosis{"it does not seem to use TLS", fields::kTls};
  }
  if (!hung_up && !says("alert") && !says("unwrap")) return std::nullopt;
  if (options.tls_client_cert.empty()) {
    return ForWantOf(fields::kTlsClientCert, "it hung up, as it does if it uses mutual TLS");
  }
  return Diagnosis{"it hung up, as it does when it does not trust the client certificate",
                   fields::kTlsClientCert};
}

std::optional<Diagnosis> DiagnoseAddress(std::string_view address) {
  if (absl::StartsWithIgnoreCase(address, "http://") ||
      absl::StartsWithIgnoreCase(address, "https://") ||
      absl::StartsWithIgnoreCase(address, "grpc://")) {
    return Diagnosis{"an address is HOST:PORT, and not a URL", fields::kAddress};
  }
  if (absl::StrContains(address, ':')) return std::nullopt;
  return Diagnosis{"without a port it means 443; give HOST:PORT", fields::kAddress};
}

Status Unreachable(const ClientOptions& options, const grpc::Status& status) {
  const auto because = [&](std::string_view cause) {
    return Status{Reason::kUnavailable,
                  std::format("cannot reach a server at {}: {}", options.address, cause)};
  };
  const std::string& words = status.error_message();
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) {
    return because(std::format("no answer within {} s",
                               std::chrono::duration<double>(options.timeout).count()));
  }
  if (words.empty()) return because("what listens there did not answer as a Sluice server does");
  std::optional<Diagnosis> diagnosis = DiagnoseTls(options, words);
  if (!diagnosis) diagnosis = DiagnoseAddress(options.address);
  if (!diagnosis) return because(words);
  Status failure = because(std::format("{} ({})", diagnosis->cause, words));
  failure.field = std::move(diagnosis->field);
  failure.suggestions = std::move(diagnosis->suggestions);
  return failure;
}

Status Unauthenticated(const ClientOptions& options) {
  if (options.token_file.empty()) {
    return {Reason::kUnavailable,
            std::format("the server at {} needs a token", options.address),
            fields::kTokenFile,
            {{fields::kTokenFile}}};
  }
  return {
      Reason::kUnavailable,
      std::format("the server at {} refused the token in {}", options.address, options.token_file),
      fields::kTokenFile};
}

// Client::Start promises kBadRequest, whatever finer reason the server gives.
Status Refused(const grpc::Status& status) {
  Status refusal = wire::FromGrpc(status).value_or(Status{.message = status.error_message()});
  refusal.reason = Reason::kBadRequest;
  return refusal;
}

Status FailureFor(const ClientOptions& options, const grpc::Status& status) {
  switch (status.error_code()) {
    case grpc::INVALID_ARGUMENT:
      return Refused(status);
    case grpc::UNAUTHENTICATED:
      return Unauthenticated(options);
    case grpc::RESOURCE_EXHAUSTED:
      return {Reason::kUnavailable,
              std::format("the server at {} is busy: {}", options.address, status.error_message())};
    default:
      return Unreachable(options, status);
  }
}

}  // namespace

Status ExplainFailure(const ClientOptions& options, const grpc::Status& status) {
  Status failure = WithMemberNames(FailureFor(options, status));
  failure.message = Printable(failure.message);
  failure.cause = Printable(failure.cause);
  return failure;
}

}  // namespace sluice::client
