#include "client/cli/storage/s3/crt.h"

#include <absl/cleanup/cleanup.h>
#include <aws/auth/credentials.h>
#include <aws/http/connection.h>
#include <aws/io/channel_bootstrap.h>
#include <aws/io/event_loop.h>
#include <aws/io/host_resolver.h>
#include <aws/io/tls_channel_handler.h>

#include <algorithm>
#include <format>
#include <future>
#include <memory>

#include "client/cli/server_link.h"
#include "proto/credentials.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

// What a download may run ahead of its reader, and so how many of its parts come at once.
constexpr std::size_t kReadAheadBytes = 8 * kPartBytes;
constexpr std::uint64_t kMostPartsBytes = std::uint64_t{2} << 30;
constexpr std::uint32_t kSilentSeconds = 20;
constexpr std::uint32_t kConnectMilliseconds = 5000;

template <class Made>
Made* Require(Made* made, std::string_view what) {
  if (made != nullptr) return made;
  throw Error(Reason::kBadOption,
              std::format("cannot {}: {}", what, aws_error_str(aws_last_error())));
}

// Each request retries by itself. The default strategy shares a quota among them, which a store
// that sheds load drains at once, with hundreds in flight.
aws_retry_strategy* NewRetries(aws_event_loop_group* loops, double seconds) {
  // Five pauses take under a second in all, and each further one a second on average.
  constexpr double kMostRetries = 63;
  const aws_exponential_backoff_retry_options backoff{
      .el_group = loops,
      .max_retries = static_cast<std::size_t>(std::min(5 + seconds, kMostRetries)),
      .backoff_scale_factor_ms = 50,
      .max_backoff_secs = 2,
      .jitter_mode = AWS_EXPONENTIAL_BACKOFF_JITTER_FULL};
  return Require(aws_retry_strategy_new_exponential_backoff(aws_default_allocator(), &backoff),
                 "set up retries");
}

aws_tls_ctx* NewTls(const std::string& ca_file) {
  aws_tls_ctx_options options{};
  aws_tls_ctx_options_init_default_client(&options, aws_default_allocator());
  const absl::Cleanup clean_up = [&] { aws_tls_ctx_options_clean_up(&options); };
  const bool found = ca_file.empty() || aws_tls_ctx_options_override_default_trust_store_from_path(
                                            &options, nullptr, ca_file.c_str()) == AWS_OP_SUCCESS;
  return Require(found ? aws_tls_client_ctx_new(aws_default_allocator(), &options) : nullptr,
                 ca_file.empty() ? "read the system's CA certificates (AWS_CA_BUNDLE)"
                                 : std::format("use {} (AWS_CA_BUNDLE)", ca_file));
}

// Without this, each request would fail for want of a signature.
void CheckCredentials(aws_credentials_provider* provider) {
  auto* found = new std::promise<bool>;
  std::future<bool> answer = found->get_future();
  const auto tell = [](aws_credentials* credentials, int /*error*/, void* promise) {
    std::unique_ptr<std::promise<bool>>(static_cast<std::promise<bool>*>(promise))
        ->set_value(credentials != nullptr);
  };
  if (aws_credentials_provider_get_credentials(provider, tell, found) != AWS_OP_SUCCESS)
    tell(nullptr, 0, found);
  if (answer.get()) return;
  throw Error(Reason::kBadOption,
              "found no credentials for s3://; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
              "AWS_PROFILE, or give --no-sign-request for a public bucket");
}

aws_client_bootstrap* NewBootstrap(aws_event_loop_group* loops) {
  const aws_host_resolver_default_options names{.max_entries = 16, .el_group = loops};
  const aws_client_bootstrap_options options{
      .event_loop_group = loops,
      .host_resolver = Require(aws_host_resolver_new_default(aws_default_allocator(), &names),
                               "start a resolver")};
  return Require(aws_client_bootstrap_new(aws_default_allocator(), &options), "set up connections");
}

Crt StartCrt(const StoreOptions& options) {
  wire::StartOpenssl();
  aws_allocator* allocator = aws_default_allocator();
  aws_s3_library_init(allocator);
  Crt crt{Endpoint::FromEnvironment()};
  aws_event_loop_group* loops = Require(
      aws_event_loop_group_new_default(allocator, UsefulThreads(), nullptr), "start threads");
  aws_client_bootstrap* bootstrap = NewBootstrap(loops);

  const bool plain = crt.endpoint.url.starts_with("http://");
  aws_tls_ctx* tls = plain ? nullptr : NewTls(crt.endpoint.ca_file);
  aws_tls_connection_options secure{};
  if (!plain) aws_tls_connection_options_init_from_ctx(&secure, tls);

  const aws_credentials_provider_chain_default_options chain{.bootstrap = bootstrap,
                                                             .tls_ctx = tls};
  crt.credentials =
      Require(options.anonymous ? aws_credentials_provider_new_anonymous(allocator, nullptr)
                                : aws_credentials_provider_new_chain_default(allocator, &chain),
              "look for credentials");
  CheckCredentials(crt.credentials);

  aws_signing_config_aws signing{.config_type = AWS_SIGNING_CONFIG_AWS};
  aws_s3_init_default_signing_config(&signing, CursorOf(crt.endpoint.region), crt.credentials);
  const aws_http_connection_monitoring_options silence{
      .minimum_throughput_bytes_per_second = 1,
      .allowable_throughput_failure_interval_seconds = kSilentSeconds};
  const aws_s3_client_config config{
      .max_active_connections_override = static_cast<std::uint32_t>(2 * options.requests),
      .region = CursorOf(crt.endpoint.region),
      .client_bootstrap = bootstrap,
      .tls_mode = plain ? AWS_MR_TLS_DISABLED : AWS_MR_TLS_ENABLED,
      .tls_connection_options = plain ? nullptr : &secure,
      .signing_config = &signing,
      .part_size = kPartBytes,
      // The library allows a connection for each 0.4 of this, as if every object were large.
      .throughput_target_gbps = static_cast<double>(options.requests),
      .memory_limit_in_bytes = kMostPartsBytes,
      .retry_strategy = NewRetries(loops, options.retry_seconds),
      .connect_timeout_ms = kConnectMilliseconds,
      .monitoring_options = &silence,
      .enable_read_backpressure = true,
      .initial_read_window = kReadAheadBytes};
  crt.client = Require(aws_s3_client_new(allocator, &config), "start the client for s3://");
  if (!plain) aws_tls_connection_options_clean_up(&secure);
  return crt;
}

}  // namespace

const Crt& Crt::Get(const StoreOptions& options) {
  static const Crt* const crt = new Crt(StartCrt(options));
  return *crt;
}

}  // namespace sluice::cli
