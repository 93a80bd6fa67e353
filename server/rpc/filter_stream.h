#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "server/pipeline/session.h"
#include "server/rpc/regions.h"
#include "sluice/v1/sluice.pb.h"

namespace sluice::server {

// One `Filter` call: turns messages into a Session's calls, and results into messages. It owns
// itself until gRPC is done with it. Thread-safe.
class FilterStream final : public grpc::ServerBidiReactor<v1::FilterRequest, v1::FilterResponse>,
                           public Session::Listener {
 public:
  // `regions` is null where this call may not use shared memory.
  static std::shared_ptr<FilterStream> Start(grpc::CallbackServerContext& context,
                                             Pipeline& pipeline, const Regions* regions);

  // Asks the client to move to another stream.
  void Drain();

  // Ends the call if it has held memory for `limit` while its client neither sent nor read.
  void EndIfStalled(std::chrono::seconds limit);

 private:
  // A message, and for a result the job whose bytes follow it.
  struct Outgoing {
    v1::FilterResponse message;
    JobPtr job;
  };

  FilterStream(grpc::CallbackServerContext& context, const Regions* regions)
      : context_(context), regions_(regions) {}

  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnCancel() override;
  void OnDone() override;
  void OnOpened(const Status& status) override;
  void OnReady() override;
  void OnResult(JobPtr job) override;

  void Handle();
  void HandleHeader(const v1::ImageHeader& header);
  void HandleChunk(const absl::Cord& chunk);
  void HandleEndOfInput();
  void Abort(const grpc::Status& status);

  // With the mutex held.
  void Advance();
  bool PrepareResponse();

  grpc::CallbackServerContext& context_;
  const Regions* const regions_;
  std::shared_ptr<FilterStream> self_;

  // Of the thread whose turn it is with the session.
  std::shared_ptr<Session> session_;
  v1::FilterRequest request_;
  bool has_recipe_ = false;

  std::mutex mutex_;
  v1::FilterResponse response_;
  std::deque<Outgoing> outbox_;
  JobPtr sending_;
  std::span<const std::byte> unsent_;
  std::size_t unanswered_ = 0;
  bool accepted_ = false;
  std::optional<Clock::time_point> writing_since_;
  std::optional<Clock::time_point> awaiting_chunk_since_;
  std::optional<grpc::Status> closing_;  // The call ends with this, once the results are out.
  bool aborted_ = false;                 // It ends without them.
  bool finished_ = false;
};

}  // namespace sluice::server
