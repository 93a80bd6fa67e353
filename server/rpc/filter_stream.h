#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "server/pipeline/intake.h"
#include "server/rpc/call.h"
#include "server/rpc/regions.h"
#include "sluice/v1/sluice.pb.h"

namespace sluice::server {

// One `Filter` call: turns messages into an Intake's calls, and results into messages. It owns
// itself until gRPC is done with it. Thread-safe.
class FilterStream final : public grpc::ServerBidiReactor<v1::FilterRequest, v1::FilterResponse>,
                           public Intake::Listener,
                           public WatchedCall {
 public:
  // `regions` is null where this call may not use shared memory.
  static std::shared_ptr<FilterStream> Start(grpc::CallbackServerContext& context, Call call,
                                             const Regions* regions);

  // Asks the client to move to another stream.
  void Drain() override;

  // Ends the call if its client has stalled for that long or has not heeded Drain, or if an image
  // is lost.
  void EndIfOverdue(std::chrono::seconds stall_limit) override;

 private:
  // A message, and for a result the task whose bytes follow it.
  struct Outgoing {
    v1::FilterResponse message;
    TaskPtr task;
  };

  FilterStream(grpc::CallbackServerContext& context, Call call, const Regions* regions)
      : context_(context), call_(std::move(call)), regions_(regions) {}

  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnCancel() override;
  void OnDone() override;
  void OnOpened(const Status& status) override;
  void OnReady() override;
  void OnResult(TaskPtr task) override;
  void OnLost() noexcept override;

  void Handle();
  void HandleHeader(const v1::ImageHeader& header);
  void HandleChunk(const absl::Cord& chunk);
  void HandleEndOfInput();
  void Refuse(const Status& status);

  // With the mutex held.
  void Abort(Ending ending);
  void Dismiss();
  [[nodiscard]] bool HasOverstayed() const;
  void Advance();
  bool PrepareResponse();

  grpc::CallbackServerContext& context_;
  Call call_;  // Its record is guarded by the mutex.
  const Regions* const regions_;
  std::shared_ptr<FilterStream> self_;
  std::atomic<bool> lost_ = false;

  // Of the thread whose turn it is with the intake.
  std::shared_ptr<Intake> intake_;
  v1::FilterRequest request_;
  bool has_recipe_ = false;
  std::size_t extra_results_ = 0;
  std::size_t results_of_image_ = 0;  // The current one.
  std::size_t progress_bytes_ = 0;    // Of the current image, since its client last got more time.

  std::mutex mutex_;
  v1::FilterResponse response_;
  std::deque<Outgoing> outbox_;
  std::shared_ptr<ImageTask> sending_;  // Shared with the chunks that gRPC still holds.
  std::span<const std::byte> unsent_;
  std::size_t unanswered_ = 0;  // Results.
  bool accepted_ = false;
  std::optional<Clock::time_point> writing_since_;
  std::optional<Clock::time_point> awaiting_client_since_ =
      Clock::now();              // For a recipe or chunks.
  bool between_images_ = false;  // A read is pending, and can only bring a header.
  std::optional<Clock::time_point> draining_since_;
  std::optional<Ending> closing_;  // The call ends with this, once the results are out.
  bool aborted_ = false;           // It ends without them.
  bool finished_ = false;
};

}  // namespace sluice::server
