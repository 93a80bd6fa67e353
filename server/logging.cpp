#include "server/logging.h"

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink.h>
#include <absl/log/log_sink_registry.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "common/base/text.h"

namespace sluice::server {
namespace {

class JsonMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    const nlohmann::json text = std::string_view(message.payload.data(), message.payload.size());
    line.append(text.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }

  [[nodiscard]] std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<JsonMessage>();
  }
};

class GrpcMessages final : public absl::LogSink {
 public:
  explicit GrpcMessages(std::shared_ptr<spdlog::logger> log) : log_(std::move(log)) {}

  void Send(const absl::LogEntry& entry) override {
    const bool routine = entry.log_severity() == absl::LogSeverity::kInfo;
    log_->log(routine ? spdlog::level::debug : spdlog::level::warn, "gRPC: {}",
              Printable(entry.text_message()));
  }

 private:
  std::shared_ptr<spdlog::logger> log_;
};

}  // namespace

void StartLogging(const LogConfig& config) {
  const auto log = spdlog::stderr_color_mt("sluice-server");
  log->set_level(spdlog::level::from_str(config.level));
  if (config.format == "json") {
    auto lines = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
    lines->add_flag<JsonMessage>('*').set_pattern(
        R"({"time":"%Y-%m-%dT%H:%M:%S.%fZ","level":"%l","message":%*})");
    log->set_formatter(std::move(lines));
  }
  spdlog::set_default_logger(log);

  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new GrpcMessages(log));  // gRPC's threads may log until the process ends.
}

}  // namespace sluice::server
