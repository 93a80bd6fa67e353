#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "common/heap.h"
#include "common/text.h"
#include "server/pipeline/pipeline.h"
#include "server/processors.h"
#include "server/rpc/rpc_server.h"

namespace sluice::server {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

struct Settings {
  ProcessorChoice processors;
  std::string log_level = "info";
  PipelineConfig pipeline;
  RpcConfig rpc;
};

// A flag that SLUICE_<NAME> also sets.
CLI::Option* WithVariable(CLI::Option* option) {
  std::string variable = "SLUICE_" + option->get_single_name();
  for (char& letter : variable) letter = letter == '-' ? '_' : std::toupper(letter);
  return option->envname(variable);
}

void AddFlags(CLI::App& app, Settings& settings) {
  const auto flag = [&](const std::string& name, auto& value, const std::string& help) {
    return WithVariable(app.add_option(name, value, help)->capture_default_str());
  };
  const auto mebibytes = [&](const std::string& name, std::size_t& bytes, const std::string& help,
                             int least = 1) {
    const auto set = [&bytes](int value) { bytes = value * kMiB; };
    WithVariable(app.add_option_function<int>(name, set, help))
        ->default_str(std::to_string(bytes / kMiB))
        ->check(CLI::Range(least, 1 << 22));
  };
  flag("--listen", settings.rpc.listen,
       "HOST:PORT or unix:PATH; repeat it, or use commas, for several")
      ->delimiter(',')
      ->allow_extra_args(false);
  flag("--backend", settings.processors.backend,
       "What filters the images; auto takes a GPU if there is one")
      ->transform(CLI::IsMember({"auto", "cuda", "cpu"}, CLI::ignore_case));
  flag("--devices", settings.processors.devices, "The GPUs to use, such as 0,2; without it, all")
      ->default_str("")
      ->delimiter(',')
      ->check(CLI::Range(0, 255));
  flag("--codec", settings.processors.codec, "What codes JPEG; auto takes the GPU where it can")
      ->transform(CLI::IsMember({"auto", "cpu"}, CLI::ignore_case));
  flag("--lanes", settings.pipeline.engine.lanes,
       "Batches in progress at once on each device; 0 is 6 on a GPU, else 2")
      ->check(CLI::Range(0, 64));
  flag("--codec-threads", settings.pipeline.codec_threads, "Threads that decode and encode")
      ->check(CLI::Range(1, 1024));
  mebibytes("--pool-mib", settings.pipeline.pool_bytes, "Memory for pixels, pinned on a GPU");
  mebibytes("--large-mib", settings.pipeline.large_bytes, "Memory for images past half the pool");
  mebibytes("--device-mib", settings.pipeline.engine.device_bytes,
            "Memory on each GPU for the pixels of JPEGs");
  mebibytes("--file-mib", settings.pipeline.file_bytes, "Memory for files not yet decoded");
  mebibytes("--shared-mib", settings.rpc.shared_bytes,
            "Memory that clients on a Unix socket may share, in all", 0);
  flag("--stall-seconds", settings.rpc.stall_seconds, "How long a silent client may hold memory")
      ->check(CLI::Range(1, 86400));
  flag("--log-level", settings.log_level, "The least that is logged")
      ->transform(CLI::IsMember({"debug", "info", "warn", "error"}, CLI::ignore_case));
  app.set_version_flag("--version", Version());
}

void CheckAddresses(const RpcConfig& config) {
  if (config.listen.empty() || std::ranges::count(config.listen, "") > 0) {
    throw CLI::ValidationError("--listen", "an address is empty");
  }
  const auto is_unix = [](const std::string& address) { return address.starts_with("unix:"); };
  if (config.shared_bytes > 0 && std::ranges::none_of(config.listen, is_unix)) {
    throw CLI::ValidationError("--shared-mib",
                               "memory is shared only over a Unix socket; add --listen unix:PATH");
  }
}

void Serve(Settings settings) {
  // Blocked before any thread starts, so that only sigwait sees them.
  sigset_t stop_signals{};
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);

  Pipeline pipeline(OpenProcessors(settings.processors, settings.rpc.backend_reason),
                    settings.pipeline);
  const ServerInfo info = pipeline.Describe();
  spdlog::info("Sluice {}, back end {} on {}: {}", info.version, info.backend, Join(info.devices),
               settings.rpc.backend_reason);
  const RpcServer server(pipeline, settings.rpc);
  for (const std::string& address : server.addresses()) spdlog::info("listening on {}", address);

  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("stopping");
}

int Main(int argc, char** argv) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("sluice-server"));
  CLI::App app("Filters images for gRPC clients, on a GPU or the CPU.", "sluice-server");
  Settings settings;
  AddFlags(app, settings);
  try {
    app.parse(argc, argv);
    CheckAddresses(settings.rpc);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  spdlog::set_level(spdlog::level::from_str(settings.log_level));
  Serve(settings);
  return 0;
}

}  // namespace
}  // namespace sluice::server

int main(int argc, char** argv) {
  sluice::KeepFreedBuffers();
  try {
    return sluice::server::Main(argc, argv);
  } catch (const std::exception& error) {
    spdlog::error(error.what());
    return sluice::server::kExitFailed;
  }
}
