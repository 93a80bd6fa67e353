#include "server/rpc/rpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <netdb.h>
#include <prometheus/exposer.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <algorithm>
#include <format>
#include <future>
#include <list>
#include <optional>
#include <vector>

#include "common/base/descriptor.h"
#include "common/base/text.h"
#include "grpc/health/v1/health.pb.h"
#include "proto/transport.h"
#include "server/rpc/memory_socket.h"
#include "server/rpc/service.h"

namespace sluice::server {
namespace {

constexpr int kShortestClientPingMs = 5000;
constexpr int kReflectionThreads = 16;
constexpr int kLeastStreamsInQuota = 32;
// For the last results to leave the socket's buffer.
constexpr std::chrono::seconds kLinger{1};

// gRPC is content if it can bind any one of a name's addresses, as ::1 for a taken localhost.
bool IsTakenInPart(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const addrinfo stream{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (colon == std::string::npos ||
      getaddrinfo(address.substr(0, colon).c_str(), &address[colon + 1], &stream, &first) != 0) {
    return false;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> all(first, freeaddrinfo);
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    const Descriptor probe(socket(one->ai_family, SOCK_STREAM, 0));
    const int yes = 1;
    setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(probe.get(), one->ai_addr, one->ai_addrlen) != 0 && errno == EADDRINUSE) return true;
  }
  return false;
}

[[noreturn]] void FailToListen(const std::string& address) {
  throw Error(Reason::kUnavailable,
              std::format("cannot listen on {}: it is in use, or is not an address of this host",
                          Printable(address)));
}

std::string WithChosenPort(std::string address, int port) {
  if (address.ends_with(":0")) address.replace(address.size() - 1, 1, std::to_string(port));
  return Printable(address);
}

void ConfigureTransport(grpc::ServerBuilder& builder, const RpcConfig& config) {
  for (const auto& [name, value] : wire::TransportArguments()) {
    builder.AddChannelArgument(name, value);
  }
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Else two servers share a port unseen.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestClientPingMs);
  // A peer that is frozen or cut off answers no ping, and what was being written to it is freed.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, config.stall_seconds * 1000);

  builder.SetMaxReceiveMessageSize(static_cast<int>(config.unary_bytes));
  // gRPC inflates a message whole before it checks the size, and images gain little anyway.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP}) {
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  }
  // gRPC gathers a whole message before the service sees it. Past this it cancels calls, and near
  // it refuses new ones, health checks too. So a full house must leave some spare.
  const std::size_t full_house = std::max(config.max_streams, kLeastStreamsInQuota) *
                                 (kTransportBytesOfAStream - kMessageBytes + config.unary_bytes);
  grpc::ResourceQuota quota;
  quota.Resize(full_house + full_house / 4);
  quota.SetMaxThreads(kReflectionThreads);
  builder.SetResourceQuota(quota);
}

}  // namespace

struct RpcServer::State {
  State(Pipeline& pipeline, const RpcConfig& config)
      : drain_time(config.drain_seconds),
        access(config.access),
        regions(config.shared_bytes),
        service(pipeline, regions, access, config) {}

  void ExposeMetrics(const std::string& address);
  void Listen(const RpcConfig& config);

  std::chrono::seconds drain_time;
  Access access;
  Regions regions;
  std::list<MemorySocket> memory_sockets;
  Service service;
  std::optional<prometheus::Exposer> exposer;
  std::unique_ptr<grpc::Server> server;
};

void RpcServer::State::ExposeMetrics(const std::string& address) {
  try {
    exposer.emplace(address).RegisterCollectable(service.metrics());
  } catch (const std::exception&) {
    FailToListen(address);
  }
  spdlog::info("metrics at http://{}/metrics",
               WithChosenPort(address, exposer->GetListeningPorts().front()));
}

void RpcServer::State::Listen(const RpcConfig& config) {
  grpc::EnableDefaultHealthCheckService(true);
  // Naming it links the descriptor in, where reflection finds it.
  google::protobuf::LinkMessageReflection<grpc::health::v1::HealthCheckRequest>();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  ConfigureTransport(builder, config);
  builder.RegisterService(&service);
  const std::vector<std::string>& addresses = config.listen;
  std::vector<int> ports(addresses.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    builder.AddListeningPort(addresses[i], access.CredentialsFor(addresses[i]), &ports[i]);
  }
  server = builder.BuildAndStart();
  if (server == nullptr) {
    // gRPC binds them in order, up to the first that fails.
    FailToListen(addresses[std::find(ports.begin(), ports.end() - 1, 0) - ports.begin()]);
  }
  server->GetHealthCheckService()->SetServingStatus(v1::FilterService::service_full_name(), true);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    spdlog::info("listening on {}", WithChosenPort(addresses[i], ports[i]));
  }
}

RpcServer::RpcServer(Pipeline& pipeline, const RpcConfig& config)
    : state_(std::make_unique<State>(pipeline, config)) {
  for (const std::string& address : config.listen) {
    const std::optional<std::string> path = wire::UnixPath(address);
    // gRPC removes a socket file before it binds, even that of a running server.
    if (path ? wire::ConnectToUnixSocket(*path).valid() : IsTakenInPart(address))
      FailToListen(address);
    if (path && config.shared_bytes > 0) {
      state_->memory_sockets.emplace_back(*path + std::string(wire::kMemorySocketSuffix),
                                          state_->regions);
    }
  }
  if (!config.metrics_listen.empty()) state_->ExposeMetrics(config.metrics_listen);
  state_->Listen(config);
}

RpcServer::~RpcServer() {
  grpc::Server& server = *state_->server;
  server.GetHealthCheckService()->Shutdown();
  state_->service.Drain();
  const Clock::time_point deadline = Clock::now() + state_->drain_time;
  const auto stopped = std::async(std::launch::async, [&] { server.Shutdown(); });
  // Those who only watch the health, or hold an idle connection, are not waited for.
  for (bool idle = false; !idle && Clock::now() < deadline;) {
    idle = state_->service.calls() == 0;
    if (stopped.wait_for(kLinger) == std::future_status::ready) return;
  }
  if (const std::size_t calls = state_->service.calls(); calls > 0) {
    spdlog::warn("cancelling {} calls that did not finish in {} s (--drain-seconds)", calls,
                 state_->drain_time.count());
  }
  do {
    grpc_server_cancel_all_calls(server.c_server());
  } while (stopped.wait_for(kLinger) == std::future_status::timeout);
}

}  // namespace sluice::server
