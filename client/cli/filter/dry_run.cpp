#include "client/cli/filter/dry_run.h"

#include <format>
#include <iostream>

#include "client/cli/filter/chooser.h"
#include "client/cli/flag_names.h"
#include "common/base/text.h"

namespace sluice::cli {

ExitStatus ListWork(const FilterCommand& command, Console& console) {
  Destination destination(command);
  WarningLog warnings(console, command.all_warnings);
  Statistics counts;
  const auto failed = [&](const Outcome& outcome) {
    ++counts.failed;
    console.Say(std::format("{}: {}", outcome.input.native(),
                            FlagNames::OfFilter().Message(outcome.report.status)));
  };
  Chooser chooser(command, destination, warnings, {[&](auto count) { ++(counts.*count); }, failed});
  while (const std::optional<WorkItem> item = chooser.Next()) {
    if (std::error_code error;
        item->input != kPipeName && !std::filesystem::is_regular_file(item->input, error)) {
      const FileError unreadable(
          FileFault::kUnreadable,
          "cannot read it: " + (error ? error.message() : "not a regular file"));
      failed({.input = item->input, .report = {.status = unreadable.status()}});
      continue;
    }
    ++counts.written;
    std::cout << Printable(item->input.native()) << '\t' << Printable(item->output.native())
              << '\n';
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
