#include "server/rpc/rpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <sys/socket.h>

#include <algorithm>
#include <condition_variable>
#include <format>
#include <list>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "common/catalogue.h"
#include "common/descriptor.h"
#include "common/text.h"
#include "proto/convert.h"
#include "proto/transport.h"
#include "server/rpc/filter_stream.h"
#include "server/rpc/memory_socket.h"
#include "server/rpc/single_image.h"
#include "sluice/v1/sluice.grpc.pb.h"

namespace sluice::server {
namespace {

constexpr std::chrono::seconds kShutdownGrace{8};  // Within the ten that container runtimes give.
constexpr std::chrono::milliseconds kStallCheckPeriod{250};
constexpr int kShortestClientPingMs = 5000;

grpc::ServerUnaryReactor* Answered(grpc::CallbackServerContext* context) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  reactor->Finish(grpc::Status::OK);
  return reactor;
}

// gRPC removes a socket file before it binds, even that of a running server.
bool IsLiveSocket(const std::string& path) {
  const auto peer = wire::SocketAddress(path);
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
  return peer && connect(probe.get(), reinterpret_cast<const sockaddr*>(&*peer), sizeof *peer) == 0;
}

[[noreturn]] void FailToListen(const std::string& address) {
  throw Error(Reason::kUnavailable,
              std::format("cannot listen on {}: it is in use, or is not an address of this host",
                          Printable(address)));
}

class Service final : public v1::FilterService::CallbackService {
 public:
  Service(Pipeline& pipeline, const Regions& regions, RpcConfig config)
      : pipeline_(pipeline), regions_(regions), config_(std::move(config)) {}

  grpc::ServerBidiReactor<v1::FilterRequest, v1::FilterResponse>* Filter(
      grpc::CallbackServerContext* context) override {
    const bool shares = config_.shared_bytes > 0 && context->peer().starts_with("unix");
    const auto stream = FilterStream::Start(*context, pipeline_, shares ? &regions_ : nullptr);
    const std::scoped_lock lock(mutex_);
    streams_.push_back(stream);
    if (draining_) stream->Drain();
    return stream.get();
  }

  grpc::ServerUnaryReactor* FilterImage(grpc::CallbackServerContext* /*context*/,
                                        const v1::FilterImageRequest* request,
                                        v1::FilterImageResponse* response) override {
    return FilterSingleImage(pipeline_, *request, *response);
  }

  grpc::ServerUnaryReactor* ListFilters(grpc::CallbackServerContext* context,
                                        const v1::ListFiltersRequest* /*request*/,
                                        v1::ListFiltersResponse* response) override {
    *response = wire::ToProto(DescribeCatalogue());
    return Answered(context);
  }

  grpc::ServerUnaryReactor* GetInfo(grpc::CallbackServerContext* context,
                                    const v1::GetInfoRequest* /*request*/,
                                    v1::GetInfoResponse* response) override {
    ServerInfo info = pipeline_.Describe();
    info.backend_reason = config_.backend_reason;
    info.limits.push_back({"shared_bytes", config_.shared_bytes});
    info.usage.push_back({"shared_bytes", regions_.mapped_bytes()});
    info.limits.push_back({"stall_seconds", static_cast<std::uint64_t>(config_.stall_seconds)});
    info.usage.push_back({"streams", OpenStreams().size()});
    *response = wire::ToProto(info);
    return Answered(context);
  }

  // Also reaches the streams that begin before the server stops taking calls.
  void Drain() {
    const std::scoped_lock lock(mutex_);
    draining_ = true;
    for (const auto& weak : streams_) {
      if (const auto stream = weak.lock()) stream->Drain();
    }
  }

 private:
  std::vector<std::shared_ptr<FilterStream>> OpenStreams() {
    std::vector<std::shared_ptr<FilterStream>> open;
    const std::scoped_lock lock(mutex_);
    for (const auto& weak : streams_) {
      if (auto stream = weak.lock()) open.push_back(std::move(stream));
    }
    streams_.assign(open.begin(), open.end());
    return open;
  }

  void WatchForStalls(const std::stop_token& stop) {
    std::mutex sleeping;
    std::unique_lock lock(sleeping);
    std::condition_variable_any timer;
    while (!stop.stop_requested()) {
      timer.wait_for(lock, stop, kStallCheckPeriod, [] { return false; });
      for (const auto& stream : OpenStreams()) {
        stream->EndIfStalled(std::chrono::seconds(config_.stall_seconds));
      }
    }
  }

  Pipeline& pipeline_;
  const Regions& regions_;
  RpcConfig config_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<FilterStream>> streams_;
  bool draining_ = false;
  std::jthread watchdog_{[this](const std::stop_token& stop) { WatchForStalls(stop); }};
};

}  // namespace

struct RpcServer::State {
  State(Pipeline& pipeline, const RpcConfig& config)
      : regions(config.shared_bytes), service(pipeline, regions, config) {}

  Regions regions;
  std::list<MemorySocket> memory_sockets;
  Service service;
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer(Pipeline& pipeline, const RpcConfig& config)
    : addresses_(config.listen), state_(std::make_unique<State>(pipeline, config)) {
  for (const std::string& address : addresses_) {
    const std::optional<std::string> path = wire::UnixPath(address);
    if (path && IsLiveSocket(*path)) FailToListen(address);
    if (path && config.shared_bytes > 0) {
      state_->memory_sockets.emplace_back(*path + std::string(wire::kMemorySocketSuffix),
                                          state_->regions);
    }
  }

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  std::vector<int> ports(addresses_.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    builder.AddListeningPort(addresses_[i], grpc::InsecureServerCredentials(), &ports[i]);
  }
  for (const auto& [name, value] : wire::TransportArguments())
    builder.AddChannelArgument(name, value);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Else two servers share a port unseen.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestClientPingMs);
  // A peer that is frozen or cut off answers no ping, and what was being written to it is freed.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, config.stall_seconds * 1000);
  builder.RegisterService(&state_->service);
  state_->server = builder.BuildAndStart();
  if (state_->server == nullptr) {
    // gRPC binds them in order, up to the first that fails.
    FailToListen(addresses_[std::find(ports.begin(), ports.end() - 1, 0) - ports.begin()]);
  }
  state_->server->GetHealthCheckService()->SetServingStatus(v1::FilterService::service_full_name(),
                                                            true);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    std::string& address = addresses_[i];
    if (address.ends_with(":0")) address.replace(address.size() - 1, 1, std::to_string(ports[i]));
  }
}

RpcServer::~RpcServer() {
  state_->server->GetHealthCheckService()->Shutdown();
  state_->service.Drain();
  state_->server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

}  // namespace sluice::server
