#include "client/cli/filter_command.h"

#include <algorithm>
#include <iostream>
#include <limits>
#include <optional>
#include <thread>

#include "client/cli/console.h"
#include "client/cli/filter_run.h"
#include "client/cli/interrupts.h"
#include "client/cli/private_server.h"
#include "client/cli/summary.h"
#include "common/chain.h"
#include "sluice/client.h"

namespace sluice::cli {
namespace {

// Eight connections fill a loopback socket, and fewer threads a memory-backed folder.
Capacity CapacityWith(const ServerInfo& server) {
  const int threads = std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / 2, 2, 8);
  return {.readers = threads,
          .writers = threads,
          .streams = threads,
          .codec_threads = server.codec_threads};
}

std::uint64_t MaxFileBytes(const ServerInfo& server) {
  const auto limit = std::ranges::find(server.limits, "max_file_bytes", &Quantity::name);
  return limit == server.limits.end() ? std::numeric_limits<std::uint64_t>::max() : limit->value;
}

std::string StartPrivateServer(std::optional<PrivateServer>& server, const Recipe& recipe) {
  // A typing error need not wait for a GPU to start. A named server may know more filters.
  const Chain checked(recipe.steps, recipe.options);
  std::vector<std::string> flags;
  if (checked.options().implementation == "cpu") flags = {"--backend", "cpu"};
  return server.emplace(flags).address();
}

ExitStatus Conclude(FilterRun& run, const Statistics& statistics, Console& console) {
  const Status timings = run.FinishTimings();
  if (!timings.ok()) console.Say(timings.message);
  if (Interrupted()) {
    console.Say("interrupted; --skip-existing finishes the job");
    return ExitStatus::kImagesFailed;
  }
  if (!run.server_status().ok()) {
    console.Say("stopped, as the server is gone; --skip-existing finishes the job");
    return ExitStatus::kNoServer;
  }
  if (statistics.written + statistics.failed + statistics.existing == 0) {
    console.Say("no images found");
    return ExitStatus::kImagesFailed;
  }
  return statistics.failed == 0 && timings.ok() ? ExitStatus::kDone : ExitStatus::kImagesFailed;
}

}  // namespace

ExitStatus RunFilter(const FilterCommand& command) {
  if (!command.timings.empty()) TimingsFile::SyntaxOf(command.timings);
  Console console(command.quiet);
  std::optional<PrivateServer> own;
  const Client client({.address = command.server.empty() ? StartPrivateServer(own, command.recipe)
                                                         : command.server});
  const ServerInfo server = client.Info();
  const Capacity capacity = CapacityWith(server);
  Job job = client.Start(command.recipe, {.streams = capacity.streams});

  DeferInterrupts();
  FilterRun run(command, MaxFileBytes(server), job, console);
  const Clock::time_point start = Clock::now();
  const Statistics statistics = run.Run(capacity);
  if (!command.quiet) {
    std::cout << Summary(statistics, server, capacity, Clock::now() - start) << std::flush;
  }
  return Conclude(run, statistics, console);
}

}  // namespace sluice::cli
