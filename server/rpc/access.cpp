#include "server/rpc/access.h"

#include <absl/strings/match.h>
#include <openssl/crypto.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>

#include <format>

#include "common/base/text.h"
#include "proto/credentials.h"
#include "proto/transport.h"
#include "sluice/status.h"

namespace sluice::server {
namespace {

// gRPC would only say that it cannot listen.
void CheckTlsFiles(const AccessFiles& files) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls(SSL_CTX_new(TLS_server_method()),
                                                         SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });  // No prompt.
  const auto require = [](bool holds, const std::string& path, std::string_view otherwise) {
    if (holds) return;
    throw Error(Reason::kBadOption, std::format("cannot use {}: {}", Printable(path), otherwise));
  };
  require(SSL_CTX_use_PrivateKey_file(tls.get(), files.key.c_str(), SSL_FILETYPE_PEM) == 1,
          files.key, "it holds no private key, or one with a passphrase (--tls-key)");
  require(SSL_CTX_use_certificate_chain_file(tls.get(), files.certificate.c_str()) == 1,
          files.certificate, "it holds no usable certificate (--tls-cert)");
  require(SSL_CTX_check_private_key(tls.get()) == 1, files.key,
          "it is not the key of the certificate (--tls-key, --tls-cert)");
  require(
      files.client_ca.empty() || SSL_CTX_load_verify_file(tls.get(), files.client_ca.c_str()) == 1,
      files.client_ca, "it holds no certificate (--tls-client-ca)");
}

std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const AccessFiles& files) {
  grpc::SslServerCredentialsOptions options(GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  options.pem_key_cert_pairs = {{wire::ReadPem(files.key), wire::ReadPem(files.certificate)}};
  if (!files.client_ca.empty()) {
    options.pem_root_certs = wire::ReadPem(files.client_ca);
    options.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  wire::StartOpenssl();
  CheckTlsFiles(files);
  return grpc::SslServerCredentials(options);
}

}  // namespace

Access::Access(const AccessFiles& files)
    : tls_(files.certificate.empty() ? nullptr : TlsCredentials(files)),
      token_(files.token.empty() ? "" : wire::ReadToken(files.token)) {}

std::shared_ptr<grpc::ServerCredentials> Access::CredentialsFor(const std::string& address) const {
  if (tls_ != nullptr && !wire::IsUnixSocket(address)) return tls_;
  if (!wire::IsLocal(address)) {
    spdlog::warn("{} is open beyond this host {}", Printable(address),
                 token_.empty() ? "to anyone who can reach it; see --tls-cert and --token-file"
                                : "without TLS, so the token crosses it in clear; see --tls-cert");
  }
  return grpc::InsecureServerCredentials();
}

grpc::Status Access::Check(const grpc::CallbackServerContext& context) const {
  if (token_.empty()) return grpc::Status::OK;
  const auto& metadata = context.client_metadata();
  const auto entry =
      metadata.find({wire::kAuthorizationKey.data(), wire::kAuthorizationKey.size()});
  const std::string_view value =
      entry == metadata.end() ? "" : std::string_view(entry->second.data(), entry->second.size());
  if (!absl::StartsWithIgnoreCase(value, wire::kBearer)) {
    return {grpc::UNAUTHENTICATED, "this server needs a bearer token"};
  }
  const std::string_view token = Trim(value.substr(wire::kBearer.size()));
  if (token.size() != token_.size() ||
      CRYPTO_memcmp(token.data(), token_.data(), token.size()) != 0) {  // In constant time.
    return {grpc::UNAUTHENTICATED, "the token is not this server's"};
  }
  return grpc::Status::OK;
}

}  // namespace sluice::server
