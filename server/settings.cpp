#include "server/settings.h"

#include <uv.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "proto/transport.h"

namespace sluice::server {
namespace {

// Shares of the host's memory, or the container's. With what no flag counts they come to 85%,
// unless clients send references.
Settings DefaultSettings() {
  std::size_t memory = uv_get_total_memory();
  if (const std::size_t cap = uv_get_constrained_memory(); cap > 0) memory = std::min(memory, cap);
  const auto share = [&](std::size_t divisor) { return memory / divisor / kMiB * kMiB; };
  Settings settings;
  PipelineConfig& pipeline = settings.pipeline;
  pipeline.pool_bytes = std::min(pipeline.pool_bytes, share(32));
  pipeline.file_bytes = std::min(pipeline.limits.image_bytes, share(6));
  pipeline.large_bytes = share(2);
  pipeline.reference_bytes = share(4);
  // Pixels that a GPU's codec declines move to the host.
  pipeline.engine.device_bytes = std::min(pipeline.engine.device_bytes, share(4));
  settings.rpc.max_streams =
      std::clamp<std::size_t>(share(16) / kTransportBytesOfAStream, 32, settings.rpc.max_streams);
  return settings;
}

// Adds flags to one group of the help. SLUICE_<NAME> also sets each.
class Flags {
 public:
  Flags(CLI::App& app, std::string group) : app_(app), group_(std::move(group)) {}

  template <class Value>
  CLI::Option* Add(const std::string& name, Value& value, const std::string& help) {
    return Finish(app_.add_option(name, value, help)->capture_default_str());
  }

  void Number(const std::string& name, int& value, int least, int most, const std::string& help) {
    Add(name, value, help)->check(CLI::Range(least, most));
  }

  void Choice(const std::string& name, std::string& value, std::vector<std::string> choices,
              const std::string& help) {
    Add(name, value, help)->transform(CLI::IsMember(std::move(choices), CLI::ignore_case));
  }

  void Mebibytes(const std::string& name, std::size_t& bytes, int least, const std::string& help,
                 int most = 1 << 22) {
    const auto set = [&bytes](int value) { bytes = value * kMiB; };
    Finish(app_.add_option_function<int>(name, set, help))
        ->default_str(std::to_string(bytes / kMiB))
        ->check(CLI::Range(least, most));
  }

  // An empty path is an error, or a shell variable that was not set would leave the server open.
  CLI::Option* File(const std::string& name, std::string& path, const std::string& help) {
    const auto refuse_empty = [](const std::string& text) {
      return std::string(text.empty() ? "the path is empty" : "");
    };
    return Add(name, path, help)->type_name("FILE")->check(refuse_empty);
  }

 private:
  CLI::Option* Finish(CLI::Option* option) {
    std::string variable = "SLUICE_" + option->get_single_name();
    for (char& letter : variable) letter = letter == '-' ? '_' : std::toupper(letter);
    return option->envname(variable)->group(group_);
  }

  CLI::App& app_;
  std::string group_;
};

void AddServiceFlags(Flags flags, RpcConfig& rpc, LogConfig& log) {
  flags
      .Add("--listen", rpc.listen, "HOST:PORT or unix:PATH; repeat it, or use commas, for several")
      ->delimiter(',')
      ->allow_extra_args(false);
  flags.Add("--metrics-listen", rpc.metrics_listen, "HOST:PORT for Prometheus; without it, none");
  flags.Number("--drain-seconds", rpc.drain_seconds, 0, 86400,
               "How long admitted images have to finish after SIGTERM");
  flags.Choice("--log-level", log.level, {"debug", "info", "warn", "error"},
               "The least that is logged");
  flags.Choice("--log-format", log.format, {"text", "json"}, "The form of a line in the log");
  flags.File("--request-log", rpc.request_log, "Append a line of JSON for each call; - is stdout");
}

void AddAccessFlags(Flags flags, AccessFiles& files) {
  CLI::Option* certificate =
      flags.File("--tls-cert", files.certificate, "The PEM certificate chain, for TLS over TCP");
  flags.File("--tls-key", files.key, "Its private key")->needs(certificate);
  certificate->needs("--tls-key");
  flags
      .File("--tls-client-ca", files.client_ca,
            "Clients need a certificate that one of these signed")
      ->needs(certificate);
  flags.File("--token-file", files.token, "Clients need the bearer token that this holds");
}

void AddProcessorFlags(Flags flags, Settings& settings) {
  ProcessorChoice& processors = settings.processors;
  PipelineConfig& pipeline = settings.pipeline;
  flags.Choice("--backend", processors.backend, {"auto", "cuda", "cpu"},
               "What filters the images; auto takes a GPU if there is one");
  flags.Add("--devices", processors.devices, "The GPUs to use, such as 0,2; without it, all")
      ->default_str("")
      ->delimiter(',')
      ->check(CLI::Range(0, 255));
  flags.Choice("--open-gpus", processors.open_gpus, {"first", "meanwhile", "if-needed"},
               "When auto opens the GPUs: before serving, while the CPU serves, or for heavy work");
  flags.Choice("--codec", processors.codec, {"auto", "cpu"},
               "What decodes and encodes; auto takes the GPU where it can");
  flags.Number("--lanes", pipeline.engine.lanes, 0, 64,
               "Batches in progress at once on each device; 0 is 6 on a GPU, else 2");
  flags.Number("--threads", settings.threads, 1, 1024,
               "Threads that filter, decode or encode on the CPU at once");
  flags.Number("--codec-threads", pipeline.codec_threads, 0, 1024,
               "The most of them that decode and encode; 0 is all");
}

void AddMemoryFlags(Flags flags, PipelineConfig& pipeline, RpcConfig& rpc) {
  flags.Mebibytes("--pool-mib", pipeline.pool_bytes, 1, "For pixels");
  flags.Add("--pin-pool", pipeline.pin_pool, "Whether a GPU pins the pool, to copy faster")
      ->default_str("true");
  flags.Mebibytes("--large-mib", pipeline.large_bytes, 1, "For images past half the pool");
  flags.Mebibytes("--file-mib", pipeline.file_bytes, 1, "For files not yet decoded");
  flags.Mebibytes("--reference-mib", pipeline.reference_bytes, 1,
                  "For the references of calibrate");
  flags.Mebibytes("--device-mib", pipeline.engine.device_bytes, 1,
                  "On each GPU, for its codecs and their pixels");
  flags.Mebibytes("--lane-mib", pipeline.engine.lane_bytes, 0,
                  "On each GPU, for filtering; 0 is most of what is free at the start");
  flags.Mebibytes("--shared-mib", rpc.shared_bytes, 0,
                  "What clients on a Unix socket may share, in all");
  flags
      .Add("--copy-shared-files", pipeline.copy_shared_files,
           "Whether a shared file is copied before it is read; only trusted clients may skip that")
      ->default_str("true");
}

void AddLimitFlags(Flags flags, Limits& limits, RpcConfig& rpc) {
  constexpr int kMost = 1'000'000'000;
  flags.Mebibytes("--max-image-mib", limits.image_bytes, 1, "An image, as a file and as pixels");
  flags.Number("--max-megapixels", limits.megapixels, 1, kMost, "Millions of pixels in an image");
  flags.Number("--max-pages", limits.pages, 1, kMost, "Pages in a file");
  flags.Number("--max-kernel-side", limits.kernel_side, 1, kMaxKernelSide,
               "Taps in a row or a column of a kernel");
  flags.Number("--max-steps", limits.steps, 1, kMaxChainSteps, "Steps in a chain");
  flags.Number("--max-work", limits.work, 1, kMost, "Billions of multiply-adds for one image");
  flags.Mebibytes("--max-unary-mib", rpc.unary_bytes, kMessageBytes / kMiB,
                  "The request of a FilterImage call, and its response", /*most=*/1024);
  flags.Number("--max-streams", rpc.max_streams, 1, 1'000'000, "Calls that filter, at once");
  flags.Number("--stall-seconds", rpc.stall_seconds, 1, 86400,
               "How long a client that makes no progress may hold memory");
}

// CLI11 silently passes over a variable that fails its check as one word: a wrong one, or a list.
void ReadSkippedVariables(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    const char* value = std::getenv(option->get_envname().c_str());
    if (!option->empty() || value == nullptr || *value == '\0') continue;
    try {
      option->add_result(value)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw CLI::ValidationError(option->get_envname(), error.what());
    }
  }
}

void CheckAddresses(const RpcConfig& config) {
  if (config.listen.empty() || std::ranges::count(config.listen, "") > 0) {
    throw CLI::ValidationError("--listen", "an address is empty");
  }
  const auto is_unix = [](const std::string& address) {
    return wire::UnixPath(address).has_value();
  };
  if (config.shared_bytes > 0 && std::ranges::none_of(config.listen, is_unix)) {
    throw CLI::ValidationError("--shared-mib",
                               "memory is shared only over a Unix socket; add --listen unix:PATH");
  }
  // A bare port would mean every interface.
  const std::string& metrics = config.metrics_listen;
  if (!metrics.empty() && (metrics.find(':') == std::string::npos || is_unix(metrics))) {
    throw CLI::ValidationError("--metrics-listen", "give HOST:PORT, such as 127.0.0.1:9464");
  }
}

}  // namespace

std::variant<Settings, int> ParseSettings(int argc, const char* const* argv) {
  CLI::App app("Filters images for gRPC clients, on a GPU or the CPU.", "sluice-server");
  app.set_version_flag("--version", Version());
  Settings settings = DefaultSettings();
  AddServiceFlags({app, "Service"}, settings.rpc, settings.log);
  AddAccessFlags({app, "Access"}, settings.rpc.access);
  AddProcessorFlags({app, "Processors"}, settings);
  AddMemoryFlags({app, "Memory"}, settings.pipeline, settings.rpc);
  AddLimitFlags({app, "Limits"}, settings.pipeline.limits, settings.rpc);
  try {
    app.parse(argc, argv);
    ReadSkippedVariables(app);
    CheckAddresses(settings.rpc);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  return settings;
}

}  // namespace sluice::server
