#include "client/cli/filter/dry_run.h"

#include <format>
#include <iostream>

#include "client/cli/filter/chooser.h"
#include "client/cli/flag_names.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

// Throws the FileError that reading the input or placing its result would.
void CheckWithoutWork(const WorkItem& item, const Output& output, Sink& sink) {
  if (std::error_code error; item.input != kPipeName && !IsBucketUrl(item.input) &&
                             !std::filesystem::is_regular_file(item.input, error)) {
    throw FileError(FileFault::kUnreadable,
                    "cannot read it: " + (error ? error.message() : "not a regular file"));
  }
  if (output.target != Target::kTar) sink.CheckIsNoOriginal(item);
}

}  // namespace

ExitStatus ListWork(const FilterCommand& command, Inputs& inputs, Console& console) {
  Sinks sinks(command, inputs, {});
  WarningLog warnings(console, command.all_warnings);
  Statistics counts;
  const auto failed = [&](const Outcome& outcome) {
    ++counts.failed;
    console.Say(std::format("{}: {}", outcome.input.native(),
                            FlagNames::OfFilter().Message(outcome.report.status)));
  };
  Chooser chooser(command, inputs, sinks, warnings,
                  {[&](auto count) { ++(counts.*count); }, failed, failed});
  while (const std::optional<Work> work = chooser.Next()) {
    for (const WorkItem& item : work->items) {
      try {
        CheckWithoutWork(item, *command.outputs()[item.index], sinks[item.index]);
      } catch (const FileError& error) {
        failed({.input = item.input, .report = {.status = error.status()}});
        continue;
      }
      ++counts.written;
      std::cout << Printable(item.input.native()) << '\t' << Printable(item.output.native())
                << '\n';
    }
  }
  std::cout << std::flush;
  warnings.PrintCounts();
  const bool none =
      counts.written + counts.failed + counts.existing == 0 && !inputs.LeavesAllToOtherShards();
  if (none) {
    console.Say("no images found");
  } else if (!command.quiet) {
    console.Say(std::format("dry run: {} to filter, {} with a result already, {} refused",
                            counts.written, counts.existing, counts.failed));
  }
  return none || counts.failed > 0 ? ExitStatus::kImagesFailed : ExitStatus::kDone;
}

}  // namespace sluice::cli
