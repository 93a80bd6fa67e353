#include "server/rpc/single_image.h"

#include <spdlog/spdlog.h>

#include <format>
#include <memory>
#include <mutex>
#include <utility>

#include "common/base/text.h"
#include "proto/convert.h"
#include "server/pipeline/intake.h"

namespace sluice::server {
namespace {

// gRPC's default limit, less room for the rest of the response.
constexpr std::size_t kMaxResultBytes = 4 * kMiB - 16384;

class SingleImage final : public UnaryCall, public Intake::Listener {
 public:
  SingleImage(grpc::CallbackServerContext& context, Call call,
              const v1::FilterImageRequest& request, v1::FilterImageResponse& response)
      : call_(std::move(call)), context_(context), request_(request), response_(response) {}

  void Start(std::shared_ptr<SingleImage> self) {
    self_ = std::move(self);
    intake_ = std::make_shared<Intake>(call_.pipeline, self_);
    try {
      image_ = {.length = request_.image().size()};
      if (request_.has_raw()) image_->raw = wire::ShapeFromRequest(request_.raw());
      call_.CheckStepCount(request_.recipe());
      if (!request_.recipe().also().empty()) {
        throw Error(Reason::kBadRequest, "FilterImage gives one result; use Filter", fields::kAlso);
      }
      intake_->Open(wire::RecipeFromRequest(request_.recipe()));
    } catch (const std::exception&) {
      OnOpened(CurrentExceptionStatus());
    }
  }

 private:
  void OnOpened(const Status& status) override {
    const std::scoped_lock lock(mutex_);
    if (status.ok() || finished_) return;
    call_.metrics.malformed_calls().Increment();
    End(wire::ToGrpc(status));
  }

  void OnReady() override {
    if (auto image = std::exchange(image_, std::nullopt)) return intake_->Begin(std::move(*image));
    if (!intake_->has_partial_image()) return;
    {
      const std::scoped_lock lock(mutex_);
      if (finished_) return;
      intake_->Append(std::as_bytes(std::span(request_.image())));
    }
    intake_->EndChunk();
  }

  void OnResult(TaskPtr task) override {
    Status& status = task->result.report.status;
    if (task->result.bytes.size() > kMaxResultBytes) {
      status = {Reason::kTooLarge,
                std::format("the result has {} bytes, too many for one message; use Filter",
                            task->result.bytes.size())};
    }
    const std::scoped_lock lock(mutex_);
    if (finished_) return;
    call_.metrics.Count(*task);
    if (status.ok()) {
      *response_.mutable_result() = wire::ToProto(task->result.report, task->result.bytes.size());
      response_.set_image(task->result.bytes.data(), task->result.bytes.size());
    }
    End(wire::ToGrpc(status));
  }

  void OnLost() noexcept override {
    const std::scoped_lock lock(mutex_);
    End(LostStatus());
  }

  void OnCancel() override {
    const std::scoped_lock lock(mutex_);
    End(grpc::Status::CANCELLED);
  }

  void OnDone() override {
    const auto last_use = std::move(self_);
    const std::scoped_lock lock(mutex_);
    answered_at_.reset();
  }

  void Drain() override {}

  // An answer that is never read would keep its place among the server's calls.
  void EndIfOverdue(std::chrono::seconds stall_limit) override {
    const std::scoped_lock lock(mutex_);
    const auto begun_mib = static_cast<int>(1 + answer_bytes_ / kMiB);
    if (!answered_at_ || Clock::now() - *answered_at_ <= stall_limit * begun_mib) return;
    answered_at_.reset();
    spdlog::warn("ending a call of {}, whose answer is unread", Printable(context_.peer()));
    call_.metrics.stalled_calls().Increment();
    context_.TryCancel();
  }

  // With the mutex held.
  void End(const grpc::Status& status) {
    if (std::exchange(finished_, true)) return;
    answered_at_ = Clock::now();
    answer_bytes_ = response_.image().size();
    Finish(status);
  }

  const Call call_;
  std::shared_ptr<SingleImage> self_;
  std::shared_ptr<Intake> intake_;
  std::optional<ImageHeader> image_;  // Until it is begun.

  // gRPC frees the context and the two messages when the call has finished.
  std::mutex mutex_;
  bool finished_ = false;
  std::optional<Clock::time_point> answered_at_;  // Until the call is done.
  std::size_t answer_bytes_ = 0;
  grpc::CallbackServerContext& context_;
  const v1::FilterImageRequest& request_;
  v1::FilterImageResponse& response_;
};

}  // namespace

std::shared_ptr<UnaryCall> FilterSingleImage(grpc::CallbackServerContext& context, Call call,
                                             const v1::FilterImageRequest& request,
                                             v1::FilterImageResponse& response) {
  auto reactor = std::make_shared<SingleImage>(context, std::move(call), request, response);
  reactor->Start(reactor);
  return reactor;
}

}  // namespace sluice::server
