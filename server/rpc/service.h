#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <vector>

#include "server/rpc/access.h"
#include "server/rpc/config.h"
#include "server/rpc/filter_stream.h"
#include "server/rpc/metrics.h"
#include "server/rpc/regions.h"
#include "server/rpc/single_image.h"
#include "sluice/v1/sluice.grpc.pb.h"

namespace sluice::server {

// sluice.v1.FilterService: lets calls in, and keeps watch over them. Thread-safe.
class Service final : public v1::FilterService::CallbackService {
 public:
  Service(Pipeline& pipeline, const Regions& regions, const Access& access, RpcConfig config);

  [[nodiscard]] const std::shared_ptr<Metrics>& metrics() const { return metrics_; }
  [[nodiscard]] std::size_t calls() const { return calls_.value(); }

  // Also reaches the streams that begin before the server stops taking calls.
  void Drain();

 private:
  grpc::ServerBidiReactor<v1::FilterRequest, v1::FilterResponse>* Filter(
      grpc::CallbackServerContext* context) override;
  UnaryReactor* BeginFilterImage(grpc::CallbackServerContext& context);
  grpc::ServerUnaryReactor* ListFilters(grpc::CallbackServerContext* context,
                                        const v1::ListFiltersRequest* request,
                                        v1::ListFiltersResponse* response) override;
  grpc::ServerUnaryReactor* GetInfo(grpc::CallbackServerContext* context,
                                    const v1::GetInfoRequest* request,
                                    v1::GetInfoResponse* response) override;

  [[nodiscard]] ServerInfo Describe() const;
  grpc::Status Authenticate(const grpc::CallbackServerContext& context);
  void Refuse(const grpc::CallbackServerContext& context, prometheus::Counter& counter,
              const grpc::Status& status);
  Call Begin(grpc::CallbackServerContext& context, std::string_view method);
  // Gives `call` a place, or returns how it ends.
  std::optional<Ending> LetIn(const grpc::CallbackServerContext& context, Call& call);
  void Watch(const std::shared_ptr<WatchedCall>& call);
  std::vector<std::shared_ptr<WatchedCall>> OpenCalls();
  void WatchCalls(const std::stop_token& stop);

  Pipeline& pipeline_;
  const Regions& regions_;
  const Access& access_;
  const RpcConfig config_;
  const std::shared_ptr<Metrics> metrics_;
  RefusalLog refusals_;
  const RequestLog requests_;
  Gauge calls_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<WatchedCall>> watched_;
  bool draining_ = false;
  std::jthread watchdog_{[this](const std::stop_token& stop) { WatchCalls(stop); }};
};

}  // namespace sluice::server
