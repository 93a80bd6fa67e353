#include "server/rpc/single_image.h"

#include <format>
#include <memory>
#include <mutex>
#include <utility>

#include "proto/convert.h"
#include "server/pipeline/intake.h"
#include "server/rpc/config.h"

namespace sluice::server {
namespace {

// For all of a response but the result's bytes.
constexpr std::size_t kReportBytes = 16384;

class SingleImage final : public UnaryCall, public Intake::Listener {
 public:
  SingleImage(grpc::CallbackServerContext& context, Call call, std::size_t max_message_bytes)
      : max_message_bytes_(max_message_bytes), call_(std::move(call)), context_(context) {}

  void Start(std::shared_ptr<SingleImage> self) {
    self_ = std::move(self);
    intake_ = std::make_shared<Intake>(call_.pipeline, self_);
    awaited_ = {Clock::now(), kMessageBytes / kMiB};  // A raised limit gives it no more time.
    StartRead(&request_);
  }

 private:
  // A message that the client has yet to send or to read.
  struct Awaited {
    Clock::time_point since;
    std::size_t mebibytes = 0;
  };

  void OnReadDone(bool ok) override {
    {
      const std::scoped_lock lock(mutex_);
      if (!ok) End(Unreadable());
      if (finished_) return;
      awaited_.reset();
    }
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

  // gRPC does not say which of these it was.
  [[nodiscard]] Ending Unreadable() const {
    const std::string message = std::format(
        "no readable request came: it was cut off, malformed, or larger than {} MiB "
        "(--max-unary-mib)",
        max_message_bytes_ / kMiB);
    return {wire::ToGrpc({Reason::kBadRequest, message}), "no_request"};
  }

  void OnOpened(const Status& status) override {
    const std::scoped_lock lock(mutex_);
    if (status.ok() || finished_) return;
    call_.record.CountMalformed();
    End(Ending(status));
  }

  void OnReady() override {
    if (auto image = std::exchange(image_, std::nullopt)) return intake_->Begin(std::move(*image));
    if (!intake_->has_partial_image()) return;
    intake_->Append(std::as_bytes(std::span(request_.image())));
    request_ = {};
    intake_->EndChunk();
  }

  void OnResult(TaskPtr task) override {
    Status& status = task->result.report.status;
    if (task->result.bytes.size() > max_message_bytes_ - kReportBytes) {
      status = {Reason::kTooLarge,
                std::format("the result has {} bytes, too many for one message; use Filter "
                            "(--max-unary-mib)",
                            task->result.bytes.size())};
    }
    const std::scoped_lock lock(mutex_);
    if (finished_) return;
    call_.record.Count(*task);
    if (status.ok()) {
      *response_.mutable_result() = wire::ToProto(task->result.report, task->result.bytes.size());
      response_.set_image(task->result.bytes.data(), task->result.bytes.size());
    }
    End(Ending(status));
  }

  void OnLost() noexcept override {
    const std::scoped_lock lock(mutex_);
    End(Ending::Lost());
  }

  void OnCancel() override {
    const std::scoped_lock lock(mutex_);
    // Before its request, the read fails too, and says more.
    if (!awaited_) End(Ending::Cancelled());
  }

  void OnDone() override {
    const auto last_use = std::move(self_);
    const std::scoped_lock lock(mutex_);
    awaited_.reset();
    call_.record.Done();
  }

  void Drain() override {}

  // A request that never ends, or an answer that is never read, would keep its place among the
  // server's calls.
  void EndIfOverdue(std::chrono::seconds stall_limit) override {
    const std::scoped_lock lock(mutex_);
    if (!awaited_) return;
    const std::chrono::seconds limit = stall_limit * static_cast<int>(awaited_->mebibytes);
    if (Clock::now() - awaited_->since <= limit) return;
    awaited_.reset();
    const Ending stalled = call_.record.Stalled(limit);
    if (finished_) context_.TryCancel();
    End(stalled);
  }

  // With the mutex held.
  void End(Ending ending) {
    if (std::exchange(finished_, true)) return;
    awaited_ = {Clock::now(), 1 + response_.image().size() / kMiB};
    const grpc::Status& status = call_.record.Finishing(std::move(ending));
    if (!status.ok()) return Finish(status);
    StartWriteAndFinish(&response_, {}, status);
  }

  const std::size_t max_message_bytes_;
  std::shared_ptr<SingleImage> self_;

  // Of the thread whose turn it is with the intake.
  std::shared_ptr<Intake> intake_;
  v1::FilterImageRequest request_;
  std::optional<ImageHeader> image_;  // Until it is begun.

  std::mutex mutex_;
  Call call_;
  grpc::CallbackServerContext& context_;  // gRPC frees it when the call is done.
  v1::FilterImageResponse response_;
  bool finished_ = false;
  std::optional<Awaited> awaited_;
};

}  // namespace

std::shared_ptr<UnaryCall> FilterSingleImage(grpc::CallbackServerContext& context, Call call,
                                             std::size_t max_message_bytes) {
  auto reactor = std::make_shared<SingleImage>(context, std::move(call), max_message_bytes);
  reactor->Start(reactor);
  return reactor;
}

}  // namespace sluice::server
