#include "client/cli/load/load_command.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <format>
#include <iostream>
#include <optional>

#include "client/cli/command_context.h"
#include "client/cli/console.h"
#include "client/cli/flag_names.h"
#include "client/cli/interrupts.h"
#include "client/cli/load/generator.h"
#include "client/cli/load/job_setup.h"
#include "client/cli/load/json.h"
#include "client/cli/load/page.h"
#include "client/cli/load/text.h"
#include "client/cli/report/report_file.h"
#include "client/cli/server_link.h"
#include "client/cli/storage/local/read_files.h"
#include "client/cli/storage/local/walk.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

// The run's report files. They are opened first, so that a wrong path does not cost a whole run.
struct Files {
  Files(const LoadCommand& command, const CommandContext& context) {
    CheckReportsDiffer({command.json, command.report, command.trace});
    std::vector<std::filesystem::path> others = context.files();
    others.push_back(command.profile_file);
    Walk walk({command.input}, {});
    ReadFiles read([&] { return walk.Next(); }, std::move(others));
    read.CheckOutput("--json", command.json);
    read.CheckOutput("--report", command.report);
    read.CheckOutput("--trace", command.trace);
    if (!command.json.empty()) json.emplace("--json", command.json);
    if (!command.report.empty()) report.emplace("--report", command.report);
    if (!command.trace.empty()) trace.emplace(command.trace);
  }

  std::vector<Status> Finish(const LoadResults& results) {
    std::vector<Status> statuses;
    if (json) {
      json->Append(LoadJson(results));
      statuses.push_back(json->Finish());
    }
    if (report) {
      report->Append(LoadPage(results));
      statuses.push_back(report->Finish());
    }
    if (trace) statuses.push_back(trace->Finish());
    return statuses;
  }

  std::optional<ReportFile> json;
  std::optional<ReportFile> report;
  std::optional<TraceFile> trace;
};

std::string Describe(const LoadCommand& command, const std::vector<TestImage>& images) {
  const Shape& shape = command.shape;
  std::vector<std::string> steps;
  steps.reserve(command.recipe.steps.size());
  for (const Step& step : command.recipe.steps) steps.push_back(step.text);
  return std::format("{} on {} {}, {:.1f} KB each", Join(steps, " | "), images.size(),
                     command.input.empty() ? std::format("synthetic images, {}x{}x{} {} {}",
                                                         shape.width, shape.height, shape.channels,
                                                         Name(shape.type), Name(command.encode))
                                           : "images from " + command.input.string(),
                     TotalBytes(images) / 1e3 / images.size());
}

Status Verify(Verifier& verifier, Figures& figures) {
  try {
    const Verdict& verdict = figures.verdict.emplace(verifier.Judge());
    if (verdict.wrong > 0) figures.AddErrors("wrong_result", verdict.first_fault, verdict.wrong);
    return {};
  } catch (const Error& error) {
    return {error.reason(), "cannot verify: " + FlagNames::OfLoad().Message(error.status())};
  }
}

// Why the level fails the test, if it does.
std::vector<std::string> Complaints(const Figures& figures, std::optional<double> max_p99_ms) {
  std::vector<std::string> complaints = ErrorLines(figures);
  if (figures.latency.count() == 0) {
    if (complaints.empty()) complaints.emplace_back("no image was due; raise --duration");
  } else if (const double p99 = Milliseconds(figures.latency.Quantile(0.99));
             max_p99_ms && p99 > *max_p99_ms) {
    complaints.push_back(std::format("p99 is {:.3f} ms, past --max-p99 {:g}", p99, *max_p99_ms));
  }
  return complaints;
}

ExitStatus Conclude(const LoadCommand& command, const LoadResults& results, Files& files) {
  std::vector<std::string> faults;
  for (const Figures& figures : results.levels) {
    for (const std::string& complaint : Complaints(figures, command.max_p99_ms)) {
      faults.push_back(std::format("{}: {}", figures.Label(), complaint));
    }
  }
  std::vector<Status> statuses = files.Finish(results);
  statuses.push_back(results.ending);
  for (const Status& status : statuses) {
    if (!status.ok()) faults.push_back(status.message);
  }
  Console console(/*quiet=*/true);
  for (const std::string& fault : faults) console.Say(fault);
  if (results.ending.reason == Reason::kUnavailable) return ExitStatus::kNoServer;
  return faults.empty() ? ExitStatus::kDone : ExitStatus::kImagesFailed;
}

}  // namespace

ExitStatus RunLoad(LoadCommand command) {
  DeferInterrupts();
  CommandContext context(command.server, command.steps, command.recipe);
  Files files(command, context);
  command.recipe = context.recipe();
  const ServerLink& server = context.Server();
  std::vector<TestImage> images = MakeWorkload(command, server);
  JobOptions options = OptionsFor(command, images);
  options.shared_bytes = std::min(options.shared_bytes, server.free_shared_bytes());
  Job job = context.Start(options);
  if (options.shared_bytes > 0) MoveInto(job, images);

  LoadResults results{
      .date = absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now(), absl::UTCTimeZone()),
      .address = command.server.client.address,
      .server = server.info(),
      .workload = Describe(command, images),
      .mean_input_bytes = TotalBytes(images) / images.size(),
      .connections = job.streams()};
  std::cout << LoadHeading(results) << std::flush;
  Verifier verifier(command, images, server);
  LoadGenerator generator(job, images, command.schedule, command.verify ? &verifier : nullptr,
                          files.trace ? &*files.trace : nullptr);
  for (const Level& level : command.levels) {
    Figures& figures = results.levels.emplace_back(generator.Run(level));
    figures.busy = figures.results.ServerUse(
        {.codec_threads = server.info().codec_threads, .threads = server.threads()},
        figures.elapsed);
    results.ending = generator.ending();
    if (command.verify && results.ending.ok()) results.ending = Verify(verifier, figures);
    std::cout << LevelSummary(figures) << std::flush;
    if (!results.ending.ok()) break;
  }
  if (results.levels.size() > 1) std::cout << SweepTable(results) << std::flush;
  return Conclude(command, results, files);
}

}  // namespace sluice::cli
