#pragma once

#include <grpcpp/server_context.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sluice/report.h"

namespace spdlog {
class logger;
namespace details {
class thread_pool;
}
}  // namespace spdlog

namespace sluice::server {

// What became of one call that filters.
struct CallSummary {
  std::string_view method;
  std::string peer;
  Clock::time_point start = Clock::now();
  grpc::Status status;
  std::string reason;  // Empty where the status is OK.
  std::uint64_t images = 0;
  std::uint64_t failed = 0;
  std::uint64_t input_bytes = 0;
  std::uint64_t output_bytes = 0;
};

// What --request-log writes: one JSON object a line. docs/web.md has its keys. Thread-safe.
class RequestLog {
 public:
  // `path` is appended to. It is `-` for stdout, and empty for no log. Throws kBadOption.
  explicit RequestLog(const std::string& path);

  [[nodiscard]] bool enabled() const { return lines_ != nullptr; }

  void AddCall(const grpc::CallbackServerContext& context, const CallSummary& call) const;
  // For an image of a stream, whose call goes on.
  void AddFailedImage(const grpc::CallbackServerContext& context, const CallSummary& call,
                      const Report& report) const;

  // Warns of the lines that were dropped since the last call.
  void WarnOfDropped() const;

 private:
  // A reader of the log that stalls must not stall the calls, so a thread of its own writes.
  std::shared_ptr<spdlog::details::thread_pool> writer_;
  std::shared_ptr<spdlog::logger> lines_;
};

}  // namespace sluice::server
