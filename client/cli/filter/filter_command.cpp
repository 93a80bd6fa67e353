#include "client/cli/filter/filter_command.h"

#include <algorithm>
#include <cstdlib>
#include <format>
#include <iostream>
#include <ranges>

#include "client/cli/command_context.h"
#include "client/cli/console.h"
#include "client/cli/files.h"
#include "client/cli/filter/dry_run.h"
#include "client/cli/filter/file_list.h"
#include "client/cli/filter/filter_run.h"
#include "client/cli/filter/name_clashes.h"
#include "client/cli/filter/preview.h"
#include "client/cli/filter/small_run.h"
#include "client/cli/interrupts.h"
#include "client/cli/report/summary.h"
#include "client/cli/storage/inputs.h"
#include "client/cli/storage/local/committer.h"
#include "common/base/cores.h"
#include "common/base/text.h"
#include "sluice/client.h"

namespace sluice::cli {
namespace {

// Warns of an input such as `sigma=2`, which was meant for a step. This comes first, since the run
// goes on to filter everything with the default value.
void WarnOfStrayParameters(const FilterCommand& command, Console& console) {
  for (const std::filesystem::path& input : command.inputs) {
    if (std::error_code unreadable; input.native().find('=') != std::string::npos &&
                                    !input.has_parent_path() &&
                                    !std::filesystem::exists(input, unreadable)) {
      console.Say(
          std::format("warning: {} is taken for a file; parameters go with their filter, as in -f "
                      "gaussian:sigma=2,size=13",
                      Quoted(input.native())));
    }
  }
}

ExitStatus Conclude(FilterRun& run, Inputs& inputs, const Statistics& statistics,
                    Console& console) {
  run.PrintWarningCounts();
  const Status reports = run.Finish();
  if (!reports.ok()) console.Say(reports.message);
  if (Interrupted()) {
    console.Say("interrupted; --skip-existing finishes the run");
    return ExitStatus::kImagesFailed;
  }
  if (!run.server_status().ok()) {
    console.Say("stopped, as the server is gone; --skip-existing finishes the run");
    return ExitStatus::kNoServer;
  }
  if (run.disk_full()) {
    console.Say("stopped, as the disk is full; --skip-existing finishes the run");
    return ExitStatus::kImagesFailed;
  }
  if (run.store_lost()) {
    console.Say("stopped, as the store is gone or refuses the run; --skip-existing finishes it");
    return ExitStatus::kImagesFailed;
  }
  if (statistics.written + statistics.failed + statistics.existing == 0 &&
      !inputs.LeavesAllToOtherShards()) {
    console.Say("no images found");
    return ExitStatus::kImagesFailed;
  }
  return statistics.failed == 0 && reports.ok() ? ExitStatus::kDone : ExitStatus::kImagesFailed;
}

void ReadListedFiles(FilterCommand& command, Console& console) {
  constexpr std::size_t kMostShown = 10;
  auto [files, warnings] =
      ReadFileList(command.files_from, command.inputs.empty() ? "" : command.inputs.front());
  for (const std::string& warning : warnings | std::views::take(kMostShown))
    console.Say("warning: " + warning);
  command.listed = std::move(files);
}

void RefuseClashes(const std::vector<std::string>& clashes, std::string_view who,
                   std::string_view advice, Console& console) {
  constexpr std::size_t kMostShown = 20;
  if (clashes.empty()) return;
  for (const std::string& clash : clashes | std::views::take(kMostShown)) console.Say(clash);
  throw Error(Reason::kBadOption,
              std::format("nothing was done, as {} share {} of the results' names; {}", who,
                          clashes.size(), advice));
}

void SettleNameClashes(FilterCommand& command, Inputs& inputs, Console& console) {
  const auto settle = [&](Output& output) {
    auto [clashes, left_out] = FindNameClashes(command, output, inputs);
    RefuseClashes(clashes, "inputs", "rename them, or filter them into separate folders", console);
    output.left_out = std::move(left_out);
  };
  settle(command);
  for (Output& extra : command.also) settle(extra);
  RefuseClashes(FindClashesAmongOutputs(command, inputs), "outputs",
                "give each --also a folder or a --suffix of its own", console);
}

// A GPU takes about a second to open, so a private server works on the CPU meanwhile. The user's
// own variable wins. Volumes and blocks are cut to fit the GPU's memory, so for those it opens
// first.
void ChooseWhenGpusOpen(const FilterCommand& command, Inputs& inputs) {
  const bool small = IsSmallRun(command, inputs);
  if ((command.recipe.options.volume || command.block) && !small) return;
  setenv("SLUICE_OPEN_GPUS", small ? "if-needed" : "meanwhile", /*overwrite=*/0);
}

// How many images to keep in flight until one comes from a GPU. A private server on the CPU gets
// only two for each core, which keep it busy: each further one would wait in pool pages that must
// first be faulted in.
std::size_t EnoughImages(const ServerChoice& choice, const ServerInfo& info) {
  if (choice.named() || info.backend != "cpu") return JobOptions().max_images;
  return 2 * std::max(info.codec_threads, AvailableCores());
}

}  // namespace

ExitStatus RunFilter(FilterCommand command) {
  if (!command.timings.empty()) TimingsFile::SyntaxOf(command.timings);
  AllowOpenResults();
  Console console(command.quiet);
  WarnOfStrayParameters(command, console);
  if (!command.files_from.empty()) ReadListedFiles(command, console);
  Inputs inputs(command);
  if (!command.server.named()) ChooseWhenGpusOpen(command, inputs);
  CommandContext context(command.server, command.steps, command.recipe);
  command.recipe = context.recipe();
  for (Output& extra : command.also) extra.recipe = context.AddResult(extra.steps, extra.recipe);
  command.other_inputs = context.files();
  command.other_inputs.insert(command.other_inputs.end(),
                              {command.files_from, command.profile_file});
  SettleNameClashes(command, inputs, console);
  if (command.dry_run) return ListWork(command, inputs, console);
  const ServerLink& server = context.Server();
  if (command.reads_pipe()) command.piped = ReadStandardInput(server.max_file_bytes());
  const int threads = UsefulThreads();
  JobOptions options{.streams = command.connections.value_or(threads)};
  // A GPU decodes each file slowly, but hundreds at once. The server's pool is larger on a host
  // that has the memory for that.
  options.max_bytes =
      std::clamp(server.Limit("pool_bytes") / 2, options.max_bytes, 2 * options.max_bytes);
  // The region holds inputs, their result buffers, and results that await writing.
  options.shared_bytes = std::min(3 * options.max_bytes, server.free_shared_bytes());
  Job job = context.Start(options);
  const Capacity capacity{.readers = command.reads_buckets() ? command.store.requests : threads,
                          .writers = IsBucketUrl(command.output) ? command.store.requests : threads,
                          .streams = job.streams(),
                          .codec_threads = server.info().codec_threads,
                          .threads = server.threads()};

  DeferInterrupts();
  FilterRun run(command, inputs, server, EnoughImages(command.server, server.info()), job, console);
  const bool previewed = command.preview.empty() ||
                         WritePreview(command, inputs, server.max_file_bytes(), job, console);
  if (command.target == Target::kNone)
    return previewed ? ExitStatus::kDone : ExitStatus::kImagesFailed;
  const Clock::time_point start = Clock::now();
  const Statistics statistics = run.Run();
  if (!command.quiet && command.target != Target::kPipe) {
    const Clock::duration elapsed = Clock::now() - start;
    std::cout << Summary(statistics, server.LatestInfo(), capacity, elapsed) << std::flush;
  }
  const ExitStatus status = Conclude(run, inputs, statistics, console);
  return status == ExitStatus::kDone && !previewed ? ExitStatus::kImagesFailed : status;
}

}  // namespace sluice::cli
