#include "server/rpc/single_image.h"

#include <format>
#include <memory>
#include <mutex>
#include <utility>

#include "proto/convert.h"
#include "server/pipeline/session.h"

namespace sluice::server {
namespace {

// gRPC's default limit, less room for the rest of the response.
constexpr std::size_t kMaxResultBytes = 4 * kMiB - 16384;

class SingleImage final : public grpc::ServerUnaryReactor, public Session::Listener {
 public:
  SingleImage(Call call, const v1::FilterImageRequest& request, v1::FilterImageResponse& response)
      : call_(std::move(call)), request_(request), response_(response) {}

  void Start(std::shared_ptr<SingleImage> self) {
    self_ = std::move(self);
    session_ = std::make_shared<Session>(call_.pipeline, self_);
    try {
      image_ = {.length = request_.image().size()};
      if (request_.has_raw()) image_->raw = wire::ShapeFromRequest(request_.raw());
      call_.CheckStepCount(request_.recipe());
      session_->Open(wire::RecipeFromRequest(request_.recipe()));
    } catch (const Error& error) {
      OnOpened(error.status());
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
    if (auto image = std::exchange(image_, std::nullopt)) return session_->Begin(std::move(*image));
    if (!session_->has_partial_image()) return;
    {
      const std::scoped_lock lock(mutex_);
      if (finished_) return;
      session_->Append(std::as_bytes(std::span(request_.image())));
    }
    session_->EndChunk();
  }

  void OnResult(JobPtr job) override {
    Status& status = job->report.status;
    if (job->result.size() > kMaxResultBytes) {
      status = {Reason::kTooLarge,
                std::format("the result has {} bytes, too many for one message; use Filter",
                            job->result.size())};
    }
    const std::scoped_lock lock(mutex_);
    if (finished_) return;
    call_.metrics.Count(*job);
    if (status.ok()) {
      *response_.mutable_result() = wire::ToProto(job->report, job->result.size());
      response_.set_image(job->result.data(), job->result.size());
    }
    End(wire::ToGrpc(status));
  }

  void OnCancel() override {
    const std::scoped_lock lock(mutex_);
    End(grpc::Status::CANCELLED);
  }

  void OnDone() override { const auto last_use = std::move(self_); }

  // With the mutex held.
  void End(const grpc::Status& status) {
    if (!std::exchange(finished_, true)) Finish(status);
  }

  const Call call_;
  std::shared_ptr<SingleImage> self_;
  std::shared_ptr<Session> session_;
  std::optional<ImageRequest> image_;  // Until it is begun.

  // gRPC frees the two messages when the call has finished.
  std::mutex mutex_;
  bool finished_ = false;
  const v1::FilterImageRequest& request_;
  v1::FilterImageResponse& response_;
};

}  // namespace

grpc::ServerUnaryReactor* FilterSingleImage(Call call, const v1::FilterImageRequest& request,
                                            v1::FilterImageResponse& response) {
  const auto reactor = std::make_shared<SingleImage>(std::move(call), request, response);
  reactor->Start(reactor);
  return reactor.get();
}

}  // namespace sluice::server
