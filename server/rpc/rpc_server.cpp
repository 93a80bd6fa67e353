#include "server/rpc/rpc_server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <condition_variable>
#include <format>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "common/catalogue.h"
#include "common/text.h"
#include "proto/convert.h"
#include "server/rpc/filter_stream.h"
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
bool IsLiveUnixSocket(std::string_view address) {
  if (!address.starts_with("unix:")) return false;
  sockaddr_un peer{.sun_family = AF_UNIX};
  address.substr(address.find(':') + 1).copy(peer.sun_path, sizeof peer.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  if (probe < 0) return false;
  const bool live = connect(probe, reinterpret_cast<const sockaddr*>(&peer), sizeof peer) == 0;
  close(probe);
  return live;
}

class Service final : public v1::FilterService::CallbackService {
 public:
  Service(Pipeline& pipeline, RpcConfig config) : pipeline_(pipeline), config_(std::move(config)) {}

  grpc::ServerBidiReactor<v1::FilterRequest, v1::FilterResponse>* Filter(
      grpc::CallbackServerContext* context) override {
    const auto stream = FilterStream::Start(*context, pipeline_);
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
  RpcConfig config_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<FilterStream>> streams_;
  bool draining_ = false;
  std::jthread watchdog_{[this](const std::stop_token& stop) { WatchForStalls(stop); }};
};

}  // namespace

struct RpcServer::State {
  State(Pipeline& pipeline, const RpcConfig& config) : service(pipeline, config) {}

  Service service;
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer(Pipeline& pipeline, const RpcConfig& config)
    : address_(config.listen), state_(std::make_unique<State>(pipeline, config)) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(address_, grpc::InsecureServerCredentials(), &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Else two servers share a port unseen.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestClientPingMs);
  // A peer that is frozen or cut off answers no ping, and what was being written to it is freed.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, config.stall_seconds * 1000);
  builder.RegisterService(&state_->service);
  if (!IsLiveUnixSocket(address_)) state_->server = builder.BuildAndStart();
  if (state_->server == nullptr) {
    throw Error(Reason::kUnavailable,
                std::format("cannot listen on {}: it is in use, or is not an address of this host",
                            Printable(address_)));
  }
  state_->server->GetHealthCheckService()->SetServingStatus(v1::FilterService::service_full_name(),
                                                            true);
  if (address_.ends_with(":0")) address_.replace(address_.size() - 1, 1, std::to_string(port));
}

RpcServer::~RpcServer() {
  state_->server->GetHealthCheckService()->Shutdown();
  state_->service.Drain();
  state_->server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

}  // namespace sluice::server
