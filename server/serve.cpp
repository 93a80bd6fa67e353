#include "server/serve.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <future>
#include <utility>

#include "common/base/heap.h"
#include "common/base/text.h"
#include "server/rpc/rpc_server.h"
#include "server/settings.h"

namespace sluice::server {
namespace {

constexpr timespec kHealthPeriod{.tv_nsec = 100'000'000};
constexpr std::chrono::seconds kTimeToAbandon{1};

sigset_t SetOf(std::initializer_list<int> signals) {
  sigset_t set{};
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// Returns why it stopped, which is OK for a signal.
Status ServeUntilStopped(Pipeline& pipeline, const RpcConfig& config, const sigset_t& stop) {
  const RpcServer server(pipeline, config);
  while (sigtimedwait(&stop, nullptr, &kHealthPeriod) < 0) {
    if (Status health = pipeline.Health(); !health.ok()) {
      spdlog::error("stopping, as only a restart can help: {}", health.message);
      return health;
    }
  }
  spdlog::info("stopping");
  const sigset_t interrupt = SetOf({SIGINT});  // Another Ctrl-C does not wait for the images.
  pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
  return {};
}

void Run(const Settings& settings, const std::function<void(Processor&)>& adapt) {
  // Blocked before any thread starts, so that only sigtimedwait sees them.
  const sigset_t stop = SetOf({SIGINT, SIGTERM});
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // The reader of the log may go away.

  const auto cores = std::make_shared<Cores>(settings.threads);
  auto [first, late] = OpenProcessors(settings.processors, cores);
  std::ranges::for_each(first.list, adapt);
  Pipeline pipeline(std::move(first), cores, settings.pipeline, std::move(late));
  const ServerInfo info = pipeline.Describe();
  spdlog::info("Sluice {}, back end {} on {}: {}", info.version, info.backend, Join(info.devices),
               info.backend_reason);
  // Threads that wait for a lost GPU may never end.
  if (!ServeUntilStopped(pipeline, settings.rpc, stop).ok()) std::_Exit(kExitFailed);
  // What is left is cancelled, but a codec's library may not stop for that.
  const auto stopped = std::async(std::launch::async, [&] { pipeline.Stop(); });
  if (stopped.wait_for(kTimeToAbandon) == std::future_status::timeout) std::_Exit(0);
}

}  // namespace

int Serve(int argc, const char* const* argv, const std::function<void(Processor&)>& adapt) {
  KeepFreedBuffers();
  try {
    auto parsed = ParseSettings(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    auto& settings = std::get<Settings>(parsed);
    StartLogging(settings.log);
    Run(settings, adapt);
    return 0;
  } catch (const std::exception& error) {
    spdlog::error(error.what());
    return kExitFailed;
  }
}

}  // namespace sluice::server
