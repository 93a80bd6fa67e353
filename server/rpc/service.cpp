#include "server/rpc/service.h"

#include <condition_variable>
#include <format>
#include <utility>

#include "common/base/text.h"
#include "common/filters/catalogue.h"
#include "proto/convert.h"

namespace sluice::server {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod{250};

template <class Reactor>
class RefusedCall final : public Reactor {
 public:
  RefusedCall(CallRecord record, Ending ending) : record_(std::move(record)) {
    this->Finish(record_.Finishing(std::move(ending)));
  }

 private:
  void OnDone() override {
    record_.Done();
    delete this;
  }

  CallRecord record_;
};

grpc::ServerUnaryReactor* Answered(grpc::CallbackServerContext* context,
                                   const grpc::Status& status) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  reactor->Finish(status);
  return reactor;
}

}  // namespace

Service::Service(Pipeline& pipeline, const Regions& regions, const Access& access, RpcConfig config)
    : pipeline_(pipeline),
      regions_(regions),
      access_(access),
      config_(std::move(config)),
      metrics_(std::make_shared<Metrics>([this] { return Describe(); })),
      requests_(config_.request_log) {
  using Handler =
      grpc::internal::CallbackBidiHandler<v1::FilterImageRequest, v1::FilterImageResponse>;
  const int method = v1::FilterImageRequest::descriptor()
                         ->file()
                         ->service(0)
                         ->FindMethodByName("FilterImage")
                         ->index();
  const auto begin = [this](grpc::CallbackServerContext* context) {
    return BeginFilterImage(*context);
  };
  // As in gRPC's generated code. The first call makes it a stream; see UnaryReactor.
  MarkMethodStreamed(method, nullptr);
  MarkMethodCallback(method, new Handler(begin));
}

grpc::ServerBidiReactor<v1::FilterRequest, v1::FilterResponse>* Service::Filter(
    grpc::CallbackServerContext* context) {
  Call call = Begin(*context, "Filter");
  if (std::optional<Ending> refusal = LetIn(*context, call)) {
    return new RefusedCall<FilterStream::ServerBidiReactor>(call.record, std::move(*refusal));
  }
  const bool shares = config_.shared_bytes > 0 && context->peer().starts_with("unix");
  const auto stream = FilterStream::Start(*context, std::move(call), shares ? &regions_ : nullptr);
  Watch(stream);
  return stream.get();
}

UnaryReactor* Service::BeginFilterImage(grpc::CallbackServerContext& context) {
  Call call = Begin(context, "FilterImage");
  if (std::optional<Ending> refusal = LetIn(context, call)) {
    return new RefusedCall<UnaryReactor>(call.record, std::move(*refusal));
  }
  const auto unary = FilterSingleImage(context, std::move(call), config_.unary_bytes);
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
  info.limits.push_back({"max_unary_bytes", config_.unary_bytes});
  return info;
}

grpc::Status Service::Authenticate(const grpc::CallbackServerContext& context) {
  grpc::Status status = access_.Check(context);
  if (!status.ok()) Refuse(context, metrics_->unauthenticated_calls(), status);
  return status;
}

void Service::Refuse(const grpc::CallbackServerContext& context, prometheus::Counter& counter,
                     const grpc::Status& status) {
  counter.Increment();
  refusals_.Add(std::format("refusing a call from {}: {}", Printable(context.peer()),
                            status.error_message()));
}

Call Service::Begin(grpc::CallbackServerContext& context, std::string_view method) {
  return {pipeline_, {context, {*metrics_, refusals_, requests_}, method}};
}

std::optional<Ending> Service::LetIn(const grpc::CallbackServerContext& context, Call& call) {
  if (const grpc::Status status = Authenticate(context); !status.ok())
    return Ending(status, "unauthenticated");
  {
    const std::scoped_lock lock(mutex_);
    if (std::cmp_less(calls_.value(), config_.max_streams)) call.place = calls_.Add();
  }
  if (call.place != nullptr) return std::nullopt;
  const grpc::Status full(
      grpc::RESOURCE_EXHAUSTED,
      std::format("the server has its limit of {} calls in progress (--max-streams)",
                  config_.max_streams));
  Refuse(context, metrics_->excess_calls(), full);
  return Ending(full, "max_streams");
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
      refusals_.Tick();
      requests_.WarnOfDropped();
      for (const auto& call : OpenCalls()) {
        call->EndIfOverdue(std::chrono::seconds(config_.stall_seconds));
      }
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next round does it
    }
  }
}

}  // namespace sluice::server
