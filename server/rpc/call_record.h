#pragma once

#include <grpcpp/server_context.h>

#include <chrono>
#include <string>
#include <string_view>

#include "server/pipeline/task.h"
#include "server/rpc/metrics.h"
#include "server/rpc/refusal_log.h"
#include "server/rpc/request_log.h"

namespace sluice::server {

// Where the server's operator learns of its calls.
struct Observers {
  Metrics& metrics;
  RefusalLog& refusals;
  const RequestLog& requests;
};

// How a call ends. The reason is a Reason's name, or one of the other words in docs/api.md.
struct Ending {
  Ending() = default;
  Ending(grpc::Status grpc_status, std::string word)
      : status(std::move(grpc_status)), reason(std::move(word)) {}
  explicit Ending(const Status& cause);

  static Ending Cancelled() { return {grpc::Status::CANCELLED, "cancelled"}; }
  // For a call whose Recipient::OnLost was called. Clients send their images again after it, and
  // its texts are short enough to need no memory.
  static Ending Lost() { return {{grpc::UNAVAILABLE, "out of memory"}, "out_of_memory"}; }

  grpc::Status status;
  std::string reason;
};

// Tells the observers, and the caller, what becomes of one call that filters. Not thread-safe.
class CallRecord {
 public:
  CallRecord(grpc::CallbackServerContext& context, Observers observers, std::string_view method);

  // For a task whose outcome is about to be sent.
  void Count(const ImageTask& task);
  // The same in a stream, where a failure gets a line of its own.
  void CountInStream(const ImageTask& task);
  void CountMalformed() const { observers_.metrics.malformed_calls().Increment(); }
  // Counts and logs that the server ends the call, and returns how it does.
  Ending Stalled(std::chrono::seconds limit);

  // Sets the call's trailer, and returns the status to finish it with.
  const grpc::Status& Finishing(Ending ending);
  // Call this from the reactor's OnDone.
  void Done() noexcept;

 private:
  [[nodiscard]] bool IsPastDeadline() const;

  grpc::CallbackServerContext& context_;
  Observers observers_;
  CallSummary summary_;
  bool stalled_ = false;
};

}  // namespace sluice::server
