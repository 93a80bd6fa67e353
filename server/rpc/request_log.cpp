#include "server/rpc/request_log.h"

#include <absl/status/status.h>
#include <spdlog/async.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <cmath>
#include <format>
#include <nlohmann/json.hpp>

#include "common/base/names.h"
#include "common/base/text.h"

namespace sluice::server {
namespace {

using LogLine = nlohmann::ordered_json;

constexpr std::size_t kWaitingLines = 8192;
// The caller chooses these texts, so each is cut short.
constexpr std::size_t kLongestHeader = 128;
constexpr std::size_t kLongestMessage = 1024;

LogLine CallerOf(const grpc::CallbackServerContext& context, const CallSummary& call,
                 std::string_view event) {
  const auto header = [&](const char* name) -> LogLine {
    const auto found = context.client_metadata().find(name);
    if (found == context.client_metadata().end()) return nullptr;
    return Printable({found->second.data(), std::min(found->second.size(), kLongestHeader)});
  };
  return {{"event", event},
          {"request_id", header("x-request-id")},
          {"traceparent", header("traceparent")},
          {"peer", Printable(call.peer)}};
}

void AddFailure(LogLine& line, std::string_view reason, std::string_view message) {
  line["reason"] = reason.empty() ? LogLine() : LogLine(reason);
  line["message"] =
      reason.empty() ? LogLine() : LogLine(Printable(message.substr(0, kLongestMessage)));
}

// The logger's pattern opens the object, with the time.
void WriteLine(spdlog::logger& lines, const LogLine& line) {
  lines.info("{}", std::string_view(line.dump()).substr(1));
}

}  // namespace

RequestLog::RequestLog(const std::string& path) {
  if (path.empty()) return;
  // One thread writes. The `_mt` sink would share its lock with the ordinary log's.
  spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stdout_sink_st>();
  try {
    if (path != "-") sink = std::make_shared<spdlog::sinks::basic_file_sink_st>(path);
  } catch (const spdlog::spdlog_ex& error) {
    throw Error(Reason::kBadOption, std::format("--request-log: {}", Printable(error.what())));
  }
  writer_ = std::make_shared<spdlog::details::thread_pool>(kWaitingLines, 1);
  lines_ = std::make_shared<spdlog::async_logger>("requests", sink, writer_,
                                                  spdlog::async_overflow_policy::overrun_oldest);
  lines_->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%fZ",%v)", spdlog::pattern_time_type::utc);
  lines_->flush_on(spdlog::level::info);
}

void RequestLog::WarnOfDropped() const {
  const std::size_t dropped = writer_ != nullptr ? writer_->overrun_counter() : 0;
  if (dropped == 0) return;
  writer_->reset_overrun_counter();
  spdlog::warn("the request log is not being read, and has dropped {} lines", dropped);
}

void RequestLog::AddCall(const grpc::CallbackServerContext& context,
                         const CallSummary& call) const {
  if (lines_ == nullptr) return;
  LogLine line = CallerOf(context, call, "call");
  line["method"] = call.method;
  line["status"] =
      absl::StatusCodeToString(static_cast<absl::StatusCode>(call.status.error_code()));
  AddFailure(line, call.reason, call.status.error_message());
  const std::chrono::duration<double, std::micro> time = Clock::now() - call.start;
  line["ms"] = std::round(time.count()) / 1000;
  line["images"] = call.images;
  line["failed"] = call.failed;
  line["input_bytes"] = call.input_bytes;
  line["output_bytes"] = call.output_bytes;
  WriteLine(*lines_, line);
}

void RequestLog::AddFailedImage(const grpc::CallbackServerContext& context, const CallSummary& call,
                                const Report& report) const {
  if (lines_ == nullptr) return;
  LogLine line = CallerOf(context, call, "failed_image");
  line["id"] = report.id;
  AddFailure(line, Name(report.status.reason), report.status.message);
  WriteLine(*lines_, line);
}

}  // namespace sluice::server
