#include <absl/log/globals.h>

#include <format>
#include <iostream>
#include <optional>
#include <variant>

#include "client/cli/command_context.h"
#include "client/cli/command_line.h"
#include "client/cli/describe.h"
#include "client/cli/describe_taps.h"
#include "client/cli/exit_status.h"
#include "client/cli/filter/filter_command.h"
#include "client/cli/flag_names.h"
#include "client/cli/interrupts.h"
#include "client/cli/load/load_command.h"
#include "client/cli/private_server.h"
#include "client/cli/server_link.h"
#include "common/base/heap.h"
#include "common/base/text.h"
#include "common/filters/catalogue.h"
#include "common/filters/chain.h"
#include "common/filters/step_text.h"
#include "sluice/client.h"

namespace sluice::cli {
namespace {

ExitStatus Print(const std::string& text) {
  std::cout << text << std::flush;
  return ExitStatus::kDone;
}

ExitStatus Run(const PrintCommand& command) { return Print(command.text); }

ExitStatus Run(const FilterCommand& command) { return RunFilter(command); }

ExitStatus Run(const LoadCommand& command) { return RunLoad(command); }

// Unset for a step that is wrong in a volume too.
std::optional<std::string> DescribeInVolume(const FiltersCommand& command) {
  try {
    const CommandContext context(command.server, {{command.step}}, {.options = {.volume = true}});
    const Step& step = context.recipe().steps.front();
    const Chain checked({step}, {.volume = true});
    std::string text = "\nThis step needs --volume\n";
    if (!step.taps) return text;
    return std::format("{}Taps: {}x{}x{}\n", text, step.taps->width, step.taps->height,
                       step.taps->depth);
  } catch (const Error&) {
    return std::nullopt;
  }
}

ExitStatus Run(const FiltersCommand& command) {
  const CatalogueInfo catalogue =
      command.server.named() ? ClientOf(command.server).ListFilters() : DescribeCatalogue();
  std::string text = DescribeFilters(catalogue, SplitStep(command.step).name);
  try {
    const CommandContext context(command.server, {{command.step}}, {});
    text += DescribeTaps(context.recipe().steps.front());
  } catch (const Error&) {
    // A bare name may lack a parameter that has no default.
    if (command.step.find(':') == std::string::npos) return Print(text);
    const std::optional<std::string> in_volume = DescribeInVolume(command);
    if (!in_volume) throw;
    text += *in_volume;
  }
  return Print(text);
}

ExitStatus Run(const InfoCommand& command) {
  std::optional<PrivateServer> own;
  const Client client = command.server.named() ? ClientOf(command.server)
                                               : Client({.address = own.emplace().address()});
  return Print(command.json ? ServerJson(client.Info()) : DescribeServer(client.Info()));
}

ExitStatus Run(const HealthCommand& command) {
  ClientOptions options = command.server.client;
  if (!command.server.named()) options.address = ClientOptions().address;
  options.timeout = ToMilliseconds(command.timeout);
  options.token_file.clear();  // Health needs none.
  Client(options).CheckHealth();
  return Print("serving\n");
}

ExitStatus ExitStatusFor(Reason reason) {
  switch (reason) {
    case Reason::kBadStep:
    case Reason::kBadOption:
    case Reason::kBadRequest:
      return ExitStatus::kWrongUsage;
    case Reason::kUnavailable:
      return ExitStatus::kNoServer;
    default:
      return ExitStatus::kImagesFailed;
  }
}

ExitStatus Main(int argc, const char* const* argv) {
  FlagNames flags = FlagNames::OfFilter();
  try {
    const Command command = ParseCommandLine(argc, argv);
    if (std::holds_alternative<LoadCommand>(command)) flags = FlagNames::OfLoad();
    return std::visit([](const auto& chosen) { return Run(chosen); }, command);
  } catch (const std::exception&) {
    const Status status = CurrentExceptionStatus();
    std::cerr << "sluice: " << Printable(flags.Message(status)) << '\n';
    return ExitStatusFor(status.reason);
  }
}

}  // namespace
}  // namespace sluice::cli

int main(int argc, char** argv) {
  sluice::KeepFreedBuffers();
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kError);  // gRPC logs each failed handshake.
  const sluice::cli::ExitStatus status = sluice::cli::Main(argc, argv);
  sluice::cli::DieIfInterrupted();
  return static_cast<int>(status);
}
