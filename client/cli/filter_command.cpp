#include "client/cli/filter_command.h"

#include <algorithm>
#include <iostream>
#include <memory>
#include <tuple>

#include "client/cli/console.h"
#include "client/cli/filter_run.h"
#include "client/cli/interrupts.h"
#include "client/cli/server_link.h"
#include "client/cli/summary.h"
#include "sluice/client.h"

namespace sluice::cli {
namespace {

ExitStatus Conclude(FilterRun& run, const Statistics& statistics, Console& console) {
  const Status reports = run.FinishReports();
  if (!reports.ok()) console.Say(reports.message);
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
  return statistics.failed == 0 && reports.ok() ? ExitStatus::kDone : ExitStatus::kImagesFailed;
}

}  // namespace

ExitStatus RunFilter(const FilterCommand& command) {
  if (!command.timings.empty()) TimingsFile::SyntaxOf(command.timings);
  Console console(command.quiet);
  const ServerLink server(command.server, command.recipe);
  const int threads = UsefulThreads();
  JobOptions options{.streams = command.connections.value_or(threads)};
  // Inputs, room for their results, and results that await writing. Untouched pages cost nothing.
  options.shared_bytes = std::min(3 * options.max_bytes, server.free_shared_bytes());
  auto job = std::make_unique<Job>(server.Start(command.recipe, options));
  const Capacity capacity{.readers = threads,
                          .writers = threads,
                          .streams = job->streams(),
                          .codec_threads = server.info().codec_threads};

  DeferInterrupts();
  FilterRun run(command, server.max_file_bytes(), *job, console);
  const Clock::time_point start = Clock::now();
  const Statistics statistics = run.Run(capacity);
  if (!command.quiet) {
    std::cout << Summary(statistics, server.info(), capacity, Clock::now() - start) << std::flush;
  }
  // On a Unix socket, ending the job would wait for a frozen server. The program ends soon anyway.
  if (Interrupted()) std::ignore = job.release();
  return Conclude(run, statistics, console);
}

}  // namespace sluice::cli
