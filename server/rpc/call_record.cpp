#include "server/rpc/call_record.h"

#include <format>
#include <new>
#include <utility>

#include "common/base/names.h"
#include "common/base/text.h"
#include "proto/failure.h"

namespace sluice::server {

Ending::Ending(const Status& cause)
    : status(wire::ToGrpc(cause)), reason(cause.ok() ? "" : Name(cause.reason)) {}

CallRecord::CallRecord(grpc::CallbackServerContext& context, Observers observers,
                       std::string_view method)
    : context_(context), observers_(observers), summary_{.method = method} {
  // A call that has been cancelled no longer knows it.
  if (observers_.requests.enabled()) summary_.peer = context.peer();
}

void CallRecord::Count(const ImageTask& task) {
  observers_.metrics.Count(task);
  const bool ok = task.result.report.status.ok();
  ++(ok ? summary_.images : summary_.failed);
  if (!task.follows) summary_.input_bytes += task.request.length;
  if (ok) summary_.output_bytes += task.result.bytes.size();
}

void CallRecord::CountInStream(const ImageTask& task) {
  Count(task);
  const Report& report = task.result.report;
  if (!report.status.ok()) observers_.requests.AddFailedImage(context_, summary_, report);
}

Ending CallRecord::Stalled(std::chrono::seconds limit) {
  stalled_ = true;
  observers_.metrics.stalled_calls().Increment();
  observers_.refusals.Add(std::format("ending a call of {}, stalled for {} s",
                                      Printable(context_.peer()), limit.count()));
  const std::string message = std::format("no progress for {} s (--stall-seconds)", limit.count());
  summary_.status = {grpc::DEADLINE_EXCEEDED, message};
  summary_.reason = "stalled";
  return {summary_.status, summary_.reason};
}

const grpc::Status& CallRecord::Finishing(Ending ending) {
  summary_.status = std::move(ending.status);
  summary_.reason = std::move(ending.reason);
  // The status's details say more, but few libraries read them without help.
  if (!summary_.reason.empty()) context_.AddTrailingMetadata("sluice-reason", summary_.reason);
  return summary_.status;
}

// The caller's timer runs ahead of the server's: the request took time to come, and gRPC rounds a
// timeout up by about 1%. So a missed deadline often looks like a cancellation just before it.
bool CallRecord::IsPastDeadline() const {
  const auto lead = std::chrono::milliseconds(50) + (Clock::now() - summary_.start) / 50;
  return std::chrono::system_clock::now() + lead >= context_.deadline();
}

void CallRecord::Done() noexcept {
  try {
    if (context_.IsCancelled() && !stalled_) {
      if (IsPastDeadline()) {
        observers_.metrics.missed_deadlines().Increment();
        summary_.status = {grpc::DEADLINE_EXCEEDED, "the caller's deadline passed"};
        summary_.reason = "deadline";
      } else if (summary_.reason == "no_request") {
        summary_.status = {grpc::CANCELLED, summary_.status.error_message()};
      } else if (summary_.status.ok()) {
        summary_.status = grpc::Status::CANCELLED;
        summary_.reason = "cancelled";
      }
    }
    observers_.requests.AddCall(context_, summary_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no memory, so no line
  }
}

}  // namespace sluice::server
