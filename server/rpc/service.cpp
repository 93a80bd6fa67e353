#include "server/rpc/service.h"

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <format>
#include <utility>

#include "common/base/text.h"
#include "common/filters/catalogue.h"
#include "proto/convert.h"
#include "server/rpc/single_image.h"

namespace sluice::server {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod{250};

class RefusedStream final : public grpc::ServerBidiReactor<v1::FilterRequest, v1::FilterResponse> {
 public:
  explicit RefusedStream(const grpc::Status& status) { Finish(status); }
  void OnDone() override { delete this; }
};

grpc::ServerUnaryReactor* Answered(grpc::CallbackServerContext* context,
                                   const grpc::Status& status) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  reactor->Finish(status);
  return reactor;
}

grpc::Status Refuse(const grpc::CallbackServerContext& context, prometheus::Counter& counter,
                    grpc::Status status) {
  counter.Increment();
  spdlog::warn("refusing a call from {}: {}", Printable(context.peer()), status.error_message());
  return status;
}

}  // namespace

Service::Service(Pipeline& pipeline, const Regions& regions, const Access& access, RpcConfig config)
    : pipeline_(pipeline),
      regions_(regions),
      access_(access),
      config_(std::move(config)),
      metrics_(std::make_shared<Metrics>([this] { return Describe(); })) {}

grpc::ServerBidiReactor<v1::FilterRequest, v1::FilterResponse>* Service::Filter(
    grpc::CallbackServerContext* context) {
  Call call{pipeline_, *metrics_};
  if (const grpc::Status status = LetIn(*context, call); !status.ok()) {
    return new RefusedStream(status);
  }
  const bool shares = config_.shared_bytes > 0 && context->peer().starts_with("unix");
  const auto stream = FilterStream::Start(*context, std::move(call), shares ? &regions_ : nullptr);
  Watch(stream);
  return stream.get();
}

grpc::ServerUnaryReactor* Service::FilterImage(grpc::CallbackServerContext* context,
                                               const v1::FilterImageRequest* request,
                                               v1::FilterImageResponse* response) {
  Call call{pipeline_, *metrics_};
  if (const grpc::Status status = LetIn(*context, call); !status.ok()) {
    return Answered(context, status);
  }
  const auto unary = FilterSingleImage(*context, std::move(call), *request, *response);
  Watch(unary);
  return unary.get();
}

grpc::ServerUnaryReactor* Service::ListFilters(grpc::CallbackServerContext* context,
                                               const v1::ListFiltersRequest* /*request*/,
                                               v1::ListFiltersResponse* response) {
  const grpc::Status status = Authenticate(*context);
  if (status.ok()) *response = wire::ToProto(DescribeCatalogue());
  return Answered(context, status);
}

grpc::ServerUnaryReactor* Service::GetInfo(grpc::CallbackServerContext* context,
                                           const v1::GetInfoRequest* /*request*/,
                                           v1::GetInfoResponse* response) {
  const grpc::Status status = Authenticate(*context);
  if (status.ok()) *response = wire::ToProto(Describe());
  return Answered(context, status);
}

ServerInfo Service::Describe() const {
  ServerInfo info = pipeline_.Describe();
  info.limits.push_back({"shared_bytes", config_.shared_bytes});
  info.usage.push_back({"shared_bytes", regions_.mapped_bytes()});
  info.limits.push_back({"streams", static_cast<std::uint64_t>(config_.max_streams)});
  info.usage.push_back({"streams", calls_.value()});
  info.limits.push_back({"stall_seconds", static_cast<std::uint64_t>(config_.stall_seconds)});
  return info;
}

grpc::Status Service::Authenticate(const grpc::CallbackServerContext& context) {
  const grpc::Status status = access_.Check(context);
  return status.ok() ? status : Refuse(context, metrics_->unauthenticated_calls(), status);
}

grpc::Status Service::LetIn(const grpc::CallbackServerContext& context, Call& call) {
  if (grpc::Status status = Authenticate(context); !status.ok()) return status;
  {
    const std::scoped_lock lock(mutex_);
    if (std::cmp_less(calls_.value(), config_.max_streams)) call.place = calls_.Add();
  }
  if (call.place != nullptr) return grpc::Status::OK;
  return Refuse(context, metrics_->excess_calls(),
                {grpc::RESOURCE_EXHAUSTED,
                 std::format("the server has its limit of {} calls in progress (--max-streams)",
                             config_.max_streams)});
}

void Service::Watch(const std::shared_ptr<WatchedCall>& call) {
  const std::scoped_lock lock(mutex_);
  watched_.push_back(call);
  if (draining_) call->Drain();
}

void Service::Drain() {
  const std::scoped_lock lock(mutex_);
  draining_ = true;
  for (const auto& weak : watched_) {
    if (const auto call = weak.lock()) call->Drain();
  }
}

std::vector<std::shared_ptr<WatchedCall>> Service::OpenCalls() {
  std::vector<std::shared_ptr<WatchedCall>> open;
  const std::scoped_lock lock(mutex_);
  for (const auto& weak : watched_) {
    if (auto call = weak.lock()) open.push_back(std::move(call));
  }
  watched_.assign(open.begin(), open.end());
  return open;
}

void Service::WatchCalls(const std::stop_token& stop) {
  std::mutex sleeping;
  std::unique_lock lock(sleeping);
  std::condition_variable_any timer;
  while (!stop.stop_requested()) {
    timer.wait_for(lock, stop, kWatchPeriod, [] { return false; });
    try {
      for (const auto& call : OpenCalls()) {
        call->EndIfOverdue(std::chrono::seconds(config_.stall_seconds));
      }
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next round does it
    }
  }
}

}  // namespace sluice::server
