#include "client/cli/command_line.h"

#include <absl/strings/strip.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <format>
#include <iterator>
#include <limits>
#include <sstream>

#include "client/cli/completion.h"
#include "client/cli/filter/also_text.h"
#include "client/cli/filter/target.h"
#include "client/cli/profile_file.h"
#include "common/base/extra_results.h"
#include "common/base/names.h"
#include "common/base/samples.h"
#include "common/base/text.h"
#include "proto/nodata.h"
#include "sluice/info.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

constexpr int kMaxInFlight = 4096;
constexpr double kMaxSeconds = 604'800;  // A week.
constexpr std::size_t kMaxSyntheticBytes = std::size_t{2} << 30;
constexpr std::int64_t kMaxSyntheticLine = 1 << 28;  // No server takes more.

// Checks that a number is in a range. CLI::Range would let a NaN pass.
CLI::Validator Between(double least, double most) {
  return {[=](const std::string& text) {
            const std::optional<double> number = ParseNumber(text);
            return number && *number >= least && *number <= most
                       ? ""
                       : std::format("{} is not a number from {} to {}", Quoted(text), least, most);
          },
          ""};
}

void AddServerOptions(CLI::App& app, ClientOptions& client,
                      std::string_view without = "a private server is used") {
  const auto add = [&](const char* flag, std::string& value, const char* type, const char* variable,
                       const std::string& help) {
    app.add_option(flag, value, help)->type_name(type)->envname(variable);
  };
  add("--server", client.address, "ADDR", "SLUICE_SERVER",
      std::format("HOST:PORT[,...], dns:///NAME:PORT or unix:PATH; without it, {}", without));
  app.add_flag("--tls", client.tls, "Use TLS; each --tls-* implies it")->envname("SLUICE_TLS");
  add("--tls-ca", client.tls_ca, "FILE", "SLUICE_TLS_CA", "The CAs to trust (the system's)");
  add("--tls-client-cert", client.tls_client_cert, "FILE", "SLUICE_TLS_CLIENT_CERT",
      "This client's certificate, for mutual TLS");
  add("--tls-client-key", client.tls_client_key, "FILE", "SLUICE_TLS_CLIENT_KEY", "Its key");
  add("--tls-name", client.tls_name, "NAME", "SLUICE_TLS_NAME",
      "The name that the server's certificate must have (HOST)");
  add("--token-file", client.token_file, "FILE", "SLUICE_TOKEN_FILE", "Holds the bearer token");
}

void AddJobOptions(CLI::App& app, ServerChoice& server, std::optional<int>& connections) {
  AddServerOptions(app, server.client);
  app.add_option("--connections", connections, "Connections to the servers (up to 8)")
      ->check(Between(1, 256));
  app.add_option("--retry-seconds", server.retry_seconds,
                 "How long to wait for a --server or a store that went away or is busy (30)")
      ->envname("SLUICE_RETRY_SECONDS")
      ->check(Between(0, kMaxSeconds));
}

template <class Enum, class Target>
CLI::Option* AddEnumOption(CLI::App& app, const std::string& flag, Target& target,
                           const std::string& description) {
  return app
      .add_option_function<std::string>(
          flag, [&target](const std::string& text) { target = Parse<Enum>(text); }, description)
      ->type_name(Join(Names<Enum>(), "|"));
}

double ParseNodata(const std::string& text) {
  if (Lower(Trim(text)) == "nan") return std::numeric_limits<double>::quiet_NaN();
  const std::optional<double> number = ParseNumber(text);
  if (number && std::isfinite(*number)) return *number;
  throw Error(Reason::kBadOption,
              std::format("--nodata {} is neither nan nor a number that f64 holds", Quoted(text)));
}

// Adds one --strip flag's list. CLI11 gives a flag without a list the value "true".
void AddToStrip(const std::string& list, Strip& strip) {
  const std::string names = list == "true" ? "exif,xmp" : Lower(list);
  for (const std::string_view part : Split(names, ',')) {
    const std::string_view name = Trim(part);
    constexpr std::pair<std::string_view, bool Strip::*> kParts[] = {
        {"exif", &Strip::exif}, {"xmp", &Strip::xmp}, {"icc", &Strip::icc}, {"gps", &Strip::gps}};
    const auto* found = std::ranges::find_if(kParts, [&](auto row) { return row.first == name; });
    if (found == std::end(kParts)) {
      throw Error(Reason::kBadOption,
                  std::format("--strip takes exif, xmp, icc and gps, not {}", Quoted(name)));
    }
    strip.*found->second = true;
  }
}

// Adds -f and --recipe. Each use is handled as it is parsed, so that the chain has the order of the
// command line.
void AddStepOptions(CLI::App& app, std::vector<StepSource>& steps) {
  app.add_option_function<std::string>(
         "-f,--filter", [&steps](const std::string& text) { steps.push_back({text}); },
         "A step, NAME[:KEY=VALUE,...]; repeat it for a chain. See `sluice filters`")
      ->type_name("STEP")
      ->trigger_on_parse();
  app.add_option_function<std::string>(
         "--recipe",
         [&steps](const std::string& path) {
           std::ranges::move(ReadRecipeFile(path), std::back_inserter(steps));
         },
         "Steps, one a line, which join the chain at this place")
      ->type_name("FILE")
      ->trigger_on_parse();
}

void AddEncodingOptions(CLI::App& app, Encoding& encoding) {
  app.add_option("--quality", encoding.quality, "For the lossy formats (90)")
      ->check(CLI::Range(1, 100));
  AddEnumOption<Subsampling>(app, "--subsampling", encoding.subsampling,
                             "Of a JPEG's or an AVIF's colour (420)");
  app.add_flag("--progressive", encoding.progressive, "Write progressive JPEG");
  app.add_option("--png-level", encoding.png_level, "From 0, quickest, to 9, smallest")
      ->check(CLI::Range(0, 9));
  AddEnumOption<TiffCompression>(app, "--tiff-compression", encoding.tiff_compression,
                                 "All are lossless");
  app.add_flag("--strip", "Leave out EXIF and XMP, or those named as in --strip=exif,xmp,icc,gps")
      ->each([&encoding](const std::string& list) { AddToStrip(list, encoding.strip); });
}

void AddTypeOption(CLI::App& app, const std::string& flag, Options& options) {
  const auto set = [&options](const std::string& text) {
    options.keep_type = Lower(Trim(text)) == "keep";
    options.output_type = options.keep_type ? std::nullopt : std::optional(Parse<SampleType>(text));
  };
  app.add_option_function<std::string>(
         flag, set, "The results' samples (each input's own, where that is one of the first four)")
      ->type_name(Join(Names<SampleType>(), "|") + "|keep");
}

void AddChainOptions(CLI::App& app, Options& options, std::filesystem::path& profile_file) {
  app.add_flag("--volume", options.volume,
               "Filter a stack, a cube or an array in three dimensions");
  app.add_flag("--linear", options.linear, "Run the chain in linear light");
  const auto set = [&](const std::string& name) {
    if (Lower(Trim(name)) != "srgb") profile_file = name;
    options.profile = Lower(Trim(name)) == "srgb" ? Profile{} : ReadProfileFile(name);
  };
  app.add_option_function<std::string>("--icc", set, "Convert the colours to this profile")
      ->type_name("srgb|FILE");
}

// Adds the flags in which the results of one image may differ.
void AddResultOptions(CLI::App& app, Recipe& recipe, const std::string& output_type_flag) {
  // Options are applied in the order in which they are added, and SetFormat needs the type.
  AddTypeOption(app, output_type_flag, recipe.options);
  app.add_option_function<std::string>(
         "--format", [&recipe](const std::string& name) { SetFormat(name, recipe); },
         "The results' format (each input's own)")
      ->type_name(Join(FormatChoices(), "|"));
  AddEncodingOptions(app, recipe.encoding);
}

void AddRecipeOptions(CLI::App& app, Recipe& recipe, const std::string& output_type_flag) {
  app.add_option_function<std::string>(
         "--impl",
         [&recipe](const std::string& name) { recipe.options.implementation = Lower(Trim(name)); },
         "The implementation, from `sluice info` (auto)")
      ->type_name("NAME");
  AddEnumOption<Border>(app, "--border", recipe.options.border,
                        "What lies outside the image (mirror)");
  app.add_option("--border-value", recipe.options.border_value,
                 "The value of a constant border (0)")
      ->type_name("V");
  AddEnumOption<AlphaMode>(app, "--alpha", recipe.options.alpha,
                           "plain filters alpha as one more channel (auto)");
  app.add_option_function<std::string>(
         "--nodata",
         [&recipe](const std::string& text) { wire::SetNodata(ParseNodata(text), recipe.options); },
         "The value of a missing sample, or nan (the file's own)")
      ->type_name("V");
  AddEnumOption<PaletteMode>(app, "--palette", recipe.options.palette,
                             "keep filters a palette's indices, and expand its colours (auto)");
  AddEnumOption<FrameMode>(app, "--frames", recipe.options.frames, "Of an animation (first)");
  app.add_option(
         "--extensions", recipe.options.extensions,
         "The images of a FITS file to filter; its other units are copied (the first alone)")
      ->type_name("all|NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  AddResultOptions(app, recipe, output_type_flag);
}

void AddTraceOption(CLI::App& app, std::filesystem::path& trace) {
  app.add_option("--trace", trace, "Write the server's timeline as JSON, for ui.perfetto.dev")
      ->type_name("FILE");
}

// Adds one --side-cars flag's list, in which `*.txt`, `.txt` and `TXT` are the same.
void AddSideCars(const std::string& list, std::vector<std::string>& extensions) {
  if (list == "true") return;
  for (const std::string_view part : Split(list, ',')) {
    const std::string name = Lower(absl::StripPrefix(absl::StripPrefix(Trim(part), "*"), "."));
    if (name.empty() || name.find('/') != std::string::npos ||
        FormatOfExtension("." + name) != nullptr) {
      throw Error(
          Reason::kBadOption,
          std::format("--side-cars takes extensions that are not images', such as txt, not {}",
                      Quoted(part)));
    }
    extensions.push_back("." + name);
  }
}

void AddChoosingOptions(CLI::App& app, FilterCommand& command) {
  app.add_option("--include", command.patterns.include,
                 "Take only what matches, as in '*.tif'; it may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  app.add_option("--exclude", command.patterns.exclude,
                 "Leave out the files and folders that match")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  app.add_option("--files-from", command.files_from,
                 "Take the files that this names, one a line; - is stdin")
      ->type_name("FILE");
  app.add_option_function<std::string>(
         "--shard", [&command](const std::string& text) { command.shard = Shard::Parse(text); },
         "Take one of N parts of the inputs, counted from 0")
      ->type_name("I/N");
  app.add_flag("--tars", command.tars, "Open the tars in a folder even where it has images too");
  app.add_option("--members", command.members,
                 "Of a tar, filter only what matches and copy the rest; it may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  app.add_option("--suffix", command.suffix, "Make the result of a.jpg aTEXT.jpg")
      ->type_name("TEXT");
  app.add_flag("--side-cars",
               "Copy side-cars that stay true, and others as in --side-cars=txt,json")
      ->each([&command](const std::string& list) {
        AddSideCars(list, command.side_cars ? *command.side_cars : command.side_cars.emplace());
      });
  app.add_flag("--dry-run", command.dry_run, "List each input and its result, and do nothing");
}

void AddFilterOptions(CLI::App& app, FilterCommand& command, std::vector<std::string>& also) {
  app.add_option("INPUT", command.inputs,
                 "Files, folders with all that is under them, tars, s3://BUCKET/PREFIX, or -")
      ->type_name("");
  app.add_option("-o,--output", command.output,
                 "The folder, s3://BUCKET/PREFIX or NAME.tar for the results; for one image also a "
                 "file, or -")
      ->type_name("PATH");
  AddChoosingOptions(app, command);
  AddStepOptions(app, command.steps);
  AddRecipeOptions(app, command.recipe, "--type");
  AddChainOptions(app, command.recipe.options, command.profile_file);
  app.add_option("--also", also,
                 "One more result of each image, with its own steps and encoder's flags; it may be "
                 "repeated")
      ->type_name("'FOLDER: STEP; STEP FLAGS'")
      ->allow_extra_args(false);
  app.add_option("--preview", command.preview,
                 "Write the first images, before and after, to a .png; without -o, nothing else")
      ->type_name("FILE");
  app.add_option(
         "--block", command.block,
         "Work through a TIFF, FITS or .npy file in blocks of about N pixels a side; a file "
         "that is too large for the server always goes in blocks")
      ->type_name("N")
      ->check(CLI::Range(1, 1 << 22).description(""));
  AddJobOptions(app, command.server, command.connections);
  app.add_flag("--no-sign-request", command.store.anonymous, "Use buckets without credentials");
  app.add_option("--requests", command.store.requests, "Reads of buckets at once, and writes (256)")
      ->type_name("N")
      ->check(CLI::Range(1, 2048).description(""));
  app.add_flag("--skip-existing", command.skip_existing,
               "Leave out images that have a whole result");
  app.add_option("--timings", command.timings, "Write each image's stages to a .json or .csv file")
      ->type_name("FILE");
  AddTraceOption(app, command.trace);
  app.add_flag("-q,--quiet", command.quiet, "Print only failures and warnings");
  app.add_flag("--all-warnings", command.all_warnings,
               "Print each file's warnings, not only the first few of each kind");
}

void ParseSize(const std::string& text, Shape& shape) {
  std::istringstream in(Lower(text));
  char times = 0;
  if (!(in >> shape.width >> times >> shape.height) || !in.eof() || times != 'x' ||
      shape.width < 1 || shape.height < 1) {
    throw Error(Reason::kBadOption,
                std::format("--size {} is not WIDTHxHEIGHT, such as 1920x1080", Quoted(text)));
  }
}

void AddLevelOptions(CLI::App& app, LoadCommand& command) {
  CLI::Option* closed = app.add_option_function<std::vector<int>>(
      "--concurrency",
      [&command](const std::vector<int>& all) {
        for (const int one : all) command.levels.push_back({.concurrency = one});
      },
      "Closed loop: images in flight; a list is a sweep (1,4,16)");
  closed->type_name("N,...")->delimiter(',')->check(Between(1, kMaxInFlight));
  CLI::Option* open = app.add_option_function<std::vector<double>>(
      "--rate",
      [&command](const std::vector<double>& all) {
        for (const double one : all) command.levels.push_back({.rate = one});
      },
      "Open loop: images due each second; a list is a sweep");
  open->type_name("R,...")->delimiter(',')->check(Between(0.01, 1e6))->excludes(closed);
  app.add_option("--max-in-flight", command.max_in_flight, "Of an open loop (256, or 256 MiB)")
      ->check(Between(1, kMaxInFlight))
      ->needs(open);
  Schedule& schedule = command.schedule;
  app.add_option("--duration", schedule.duration, "Seconds for each level (5, unless --count)")
      ->check(Between(0.001, kMaxSeconds));
  app.add_option("--count", schedule.count, "Images for each level")->check(Between(1, 1e12));
  app.add_option("--warmup", schedule.warmup, "Seconds before each level is measured (1)")
      ->check(Between(0, kMaxSeconds));
  app.add_option("--timeout", schedule.timeout, "Seconds to wait for a silent server (10)")
      ->check(Between(0.001, kMaxSeconds));
  app.add_option("--seed", schedule.seed, "For arrivals and synthetic images (1)");
}

void AddWorkloadOptions(CLI::App& app, LoadCommand& command) {
  CLI::Option* input =
      app.add_option("--input", command.input, "Send this folder's images, not synthetic ones")
          ->type_name("DIR");
  app.add_option_function<std::string>(
         "--size", [&command](const std::string& text) { ParseSize(text, command.shape); },
         "Of synthetic images (1920x1080)")
      ->type_name("WxH")
      ->excludes(input);
  app.add_option("--channels", command.shape.channels, "Of synthetic images (3)")
      ->check(Between(1, 4096))
      ->excludes(input);
  AddEnumOption<SampleType>(app, "--type", command.shape.type, "Of synthetic images (u8)")
      ->type_name("u8|u16|i16|f32")
      ->excludes(input);
  AddEnumOption<Format>(app, "--encode", command.encode, "Of synthetic images (raw)")
      ->excludes(input);
  app.add_option("--images", command.images, "Distinct images (8, or 64 from a folder)")
      ->check(Between(1, 4096));
}

void AddLoadOptions(CLI::App& app, LoadCommand& command) {
  AddLevelOptions(app, command);
  AddWorkloadOptions(app, command);
  AddStepOptions(app, command.steps);
  AddRecipeOptions(app, command.recipe, "--output-type");
  AddChainOptions(app, command.recipe.options, command.profile_file);
  AddJobOptions(app, command.server, command.connections);
  app.add_flag("--no-shared-memory", command.no_shared_memory,
               "Send every byte through the socket");
  CLI::Option* verify =
      app.add_flag("--verify", command.verify, "Check each result against --impl cpu");
  app.add_option("--tolerance", command.tolerance, "In levels (1, or 4 with a lossy codec)")
      ->check(Between(0, 65535))
      ->needs(verify);
  app.add_option("--max-p99", command.max_p99_ms, "Exit with 1 if a level's p99 is longer")
      ->type_name("MS")
      ->check(Between(0, 1e9));
  app.add_option("--json", command.json, "Write the figures as JSON")->type_name("FILE");
  app.add_option("--report", command.report, "Write a page of charts as HTML")->type_name("FILE");
  AddTraceOption(app, command.trace);
}

// What one --also asks for. Its flags are read as if they followed those of `main`, which
// `main_flags` has parsed.
Output ParseAlso(const std::string& text, const Output& main, const CLI::App& main_flags) {
  auto [folder, steps, flags] = SplitAlso(text);
  const std::string location = "--also " + folder.string();
  Output extra{
      .flag = "--also", .output = std::move(folder), .suffix = main.suffix, .recipe = main.recipe};
  // A type that a format only implies goes with that format.
  if (main_flags.count("--type") == 0) extra.recipe.options.output_type.reset();
  if (steps.empty()) steps = {"identity"};
  for (std::string& step : steps) extra.steps.push_back({std::move(step), location});

  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  AddResultOptions(app, extra.recipe, "--type");
  app.add_option("--suffix", extra.suffix);
  try {
    app.parse(flags);
    if (const std::vector<std::string> others = app.remaining(); !others.empty()) {
      std::vector<std::string> known;
      for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
      throw Error(Reason::kBadOption, std::format("it takes steps and then only {}, not {}",
                                                  Join(known), Quoted(others.front())));
    }
    if (app.count("--format") == 0 && main_flags.count("--format") > 0)
      SetFormat(main_flags["--format"]->as<std::string>(), extra.recipe);
  } catch (const std::exception& error) {
    throw Error(Reason::kBadOption, std::format("{}: {}", location, error.what()));
  }
  return extra;
}

FilterCommand Completed(FilterCommand command, const std::vector<std::string>& also,
                        const CLI::App& flags) {
  CheckExtraResultCount(also.size());
  for (const std::string& text : also) command.also.push_back(ParseAlso(text, command, flags));
  if (command.steps.empty()) command.steps = {{.text = "identity"}};
  command.store.retry_seconds = command.server.retry_seconds;
  ChooseTarget(command);
  return command;
}

LoadCommand Completed(LoadCommand command) {
  if (command.steps.empty()) command.steps = {{.text = "gaussian:sigma=2"}};
  if (command.levels.empty()) command.levels = {{1}, {4}, {16}};
  if (!command.schedule.duration && !command.schedule.count) command.schedule.duration = 5;
  const Shape& shape = command.shape;
  if (!IsComputable(shape.type)) {
    throw Error(Reason::kBadOption, "--type of synthetic images is u8, u16, i16 or f32");
  }
  if (shape.pixels() > kMaxSyntheticBytes / shape.channels / SampleBytes(shape.type)) {
    throw Error(Reason::kBadOption, "--size, --channels and --type make an image of over 2 GiB");
  }
  if (std::int64_t{std::max(shape.width, shape.height)} * shape.channels > kMaxSyntheticLine) {
    throw Error(Reason::kBadOption,
                std::format("--size and --channels make a row or a column of over {} samples",
                            kMaxSyntheticLine));
  }
  return command;
}

// The message for a parse error. CLI11 would list a mistyped command among the unexpected
// arguments, so this suggests the nearest command instead.
std::string Complaint(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<std::string> words = app.remaining();
  if (!app.get_subcommands().empty() || words.empty() || words.front().starts_with('-')) {
    return std::string(absl::StripPrefix(error.what(), "sluice: "));
  }
  std::vector<std::string> commands;
  std::ranges::transform(app.get_subcommands({}), std::back_inserter(commands),
                         &CLI::App::get_name);
  return UnknownName("command", words.front(), commands);
}

}  // namespace

Command ParseCommandLine(int argc, const char* const* argv) {
  CLI::App app("Filters images on a GPU, or on the CPU where there is none.", "sluice");
  app.set_version_flag("--version", "sluice " + Version());
  app.require_subcommand(0, 1);

  FilterCommand filter;
  CLI::App& filter_app = *app.add_subcommand("filter", "Filter files and folders");
  std::vector<std::string> also;
  AddFilterOptions(filter_app, filter, also);

  LoadCommand load;
  CLI::App& load_app = *app.add_subcommand("load", "Measure a server's latency and throughput");
  AddLoadOptions(load_app, load);

  FiltersCommand filters;
  CLI::App& filters_app = *app.add_subcommand("filters", "List the filters and their parameters");
  filters_app
      .add_option("STEP", filters.step, "Show this filter or whole step alone, with its taps")
      ->type_name("");
  AddServerOptions(filters_app, filters.server.client, "this program's own are listed");

  InfoCommand info;
  CLI::App& info_app = *app.add_subcommand("info", "Show a server's devices and limits");
  info_app.add_flag("--json", info.json, "Print it as JSON");
  AddServerOptions(info_app, info.server.client);

  HealthCommand health;
  CLI::App& health_app =
      *app.add_subcommand("health", "Exit with 0 if a server is serving, else 3");
  health_app.add_option("--timeout", health.timeout, "Seconds to wait for the answer (2)")
      ->check(Between(0.001, kMaxSeconds));
  AddServerOptions(health_app, health.server.client, ClientOptions().address);

  std::string shell;
  std::optional<std::string> line;
  CLI::App& completion_app =
      *app.add_subcommand("completion", "Print a script that completes commands in a shell");
  completion_app.add_option("SHELL", shell)->type_name("bash|zsh|fish");
  completion_app.add_option("--line", line)->group("");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    return PrintCommand{text.str()};
  } catch (const CLI::ParseError& error) {
    throw Error(Reason::kBadOption, std::format("{} (see --help)", Complaint(app, error)));
  }
  if (filter_app.parsed()) return Completed(std::move(filter), also, filter_app);
  if (load_app.parsed()) return Completed(std::move(load));
  if (filters_app.parsed()) return filters;
  if (info_app.parsed()) return info;
  if (health_app.parsed()) return health;
  if (completion_app.parsed())
    return PrintCommand{line ? Completions(app, *line) : CompletionScript(shell)};
  throw Error(Reason::kBadOption,
              "name a command: filter, load, filters, info, health or completion (see --help)");
}

}  // namespace sluice::cli
