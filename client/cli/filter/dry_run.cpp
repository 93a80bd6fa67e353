#include "client/cli/filter/dry_run.h"

#include <format>
#include <iostream>
#include <tuple>

#include "client/cli/filter/chooser.h"
#include "client/cli/flag_names.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

// Throws the FileError that reading the input or placing its result would.
void CheckWithoutWork(const WorkItem& item, const Destination& destination) {
  if (std::error_code error;
      item.input != kPipeName && !std::filesystem::is_regular_file(item.input, error)) {
    throw FileError(FileFault::kUnreadable,
                    "cannot read it: " + (error ? error.message() : "not a regular file"));
  }
  std::ignore = destination.CheckIsNoOriginal(item.output, {});
}

}  // namespace

ExitStatus ListWork(const FilterCommand& command, Console& console) {
  std::deque<Destination> destinations = DestinationsOf(command);
  WarningLog warnings(console, command.all_warnings);
  Statistics counts;
  const auto failed = [&](const Outcome& outcome) {
    ++counts.failed;
    console.Say(std::format("{}: {}", outcome.input.native(),
                            FlagNames::OfFilter().Message(outcome.report.status)));
  };
  Chooser chooser(command, destinations, warnings,
                  {[&](auto count) { ++(counts.*count); }, failed});
  for (std::vector<WorkItem> items; !(items = chooser.Next()).empty();) {
    for (const WorkItem& item : items) {
      try {
        CheckWithoutWork(item, destinations[item.index]);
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
  const bool none = counts.written + counts.failed + counts.existing == 0;
  if (none) {
    console.Say("no images found");
  } else if (!command.quiet) {
    console.Say(std::format("dry run: {} to filter, {} with a result already, {} refused",
                            counts.written, counts.existing, counts.failed));
  }
  return none || counts.failed > 0 ? ExitStatus::kImagesFailed : ExitStatus::kDone;
}

}  // namespace sluice::cli
