#include "client/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <format>
#include <sstream>

#include "common/names.h"
#include "common/text.h"
#include "sluice/info.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

void AddServerOption(CLI::App& app, std::string& server) {
  app.add_option("--server", server, "HOST:PORT or unix:PATH; without it, a private server is used")
      ->type_name("ADDR")
      ->envname("SLUICE_SERVER");
}

template <class Enum, class Target>
void AddEnumOption(CLI::App& app, const std::string& flag, Target& target,
                   const std::string& description) {
  app.add_option_function<std::string>(
         flag, [&target](const std::string& text) { target = Parse<Enum>(text); }, description)
      ->type_name(Join(Names<Enum>(), "|"));
}

void AddRecipeOptions(CLI::App& app, Recipe& recipe) {
  app.add_option_function<std::vector<std::string>>(
         "-f,--filter",
         [&recipe](const std::vector<std::string>& texts) {
           for (const std::string& text : texts) recipe.steps.push_back(LoadStep(text));
         },
         "A step, NAME[:KEY=VALUE,...]; repeat it for a chain. See `sluice filters`")
      ->type_name("STEP")
      ->allow_extra_args(false)
      ->required();
  app.add_option("--impl", recipe.options.implementation,
                 "The implementation, from `sluice info` (auto)")
      ->type_name("NAME");
  AddEnumOption<Border>(app, "--border", recipe.options.border,
                        "What lies outside the image (mirror)");
  app.add_option("--border-value", recipe.options.border_value,
                 "The value of a constant border (0)")
      ->type_name("V");
  AddEnumOption<AlphaMode>(app, "--alpha", recipe.options.alpha,
                           "plain filters alpha as one more channel (auto)");
  AddEnumOption<Format>(app, "--format", recipe.encoding.format,
                        "The results' format (each input's own)");
  AddEnumOption<SampleType>(app, "--type", recipe.options.output_type,
                            "The results' samples (each input's own)");
  app.add_option("--quality", recipe.encoding.quality, "For JPEG and WebP (90)")
      ->check(CLI::Range(1, 100));
}

void AddFilterOptions(CLI::App& app, FilterCommand& command) {
  app.add_option("INPUT", command.inputs, "Files, and folders with all that is under them")
      ->type_name("")
      ->required();
  app.add_option("-o,--output", command.output, "The folder for the results")
      ->type_name("DIR")
      ->required();
  AddRecipeOptions(app, command.recipe);
  AddServerOption(app, command.server);
  app.add_flag("--skip-existing", command.skip_existing, "Leave out images that have a result");
  app.add_option("--timings", command.timings, "Write each image's stages to a .json or .csv file")
      ->type_name("FILE");
  app.add_flag("-q,--quiet", command.quiet, "Print only failures and warnings");
}

}  // namespace

Command ParseCommandLine(int argc, const char* const* argv) {
  CLI::App app("Filters images on a GPU, or on the CPU where there is none.", "sluice");
  app.set_version_flag("--version", "sluice " + Version());
  app.require_subcommand(0, 1);

  FilterCommand filter;
  CLI::App& filter_app = *app.add_subcommand("filter", "Filter files and folders");
  AddFilterOptions(filter_app, filter);

  FiltersCommand filters;
  CLI::App& filters_app = *app.add_subcommand("filters", "List the filters and their parameters");
  filters_app.add_option("NAME", filters.name, "Show this filter alone")->type_name("");
  AddServerOption(filters_app, filters.server);

  InfoCommand info;
  CLI::App& info_app = *app.add_subcommand("info", "Show a server's devices and limits");
  AddServerOption(info_app, info.server);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    return PrintCommand{text.str()};
  } catch (const CLI::ParseError& error) {
    throw Error(Reason::kBadOption, std::format("{} (see --help)", error.what()));
  }
  if (filter_app.parsed()) {
    filter.recipe.options.implementation = Lower(Trim(filter.recipe.options.implementation));
    return filter;
  }
  if (filters_app.parsed()) return filters;
  if (info_app.parsed()) return info;
  throw Error(Reason::kBadOption, "name a command: filter, filters or info (see --help)");
}

}  // namespace sluice::cli
