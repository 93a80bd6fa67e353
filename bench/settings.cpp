#include "bench/settings.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <format>
#include <regex>

#include "common/base/names.h"
#include "common/base/samples.h"
#include "common/base/text.h"
#include "common/plan/kernel.h"

namespace sluice::bench {
namespace {

struct Sweep {
  std::vector<int> sizes{5};
  std::vector<std::string> implementations{"auto"};
  std::vector<std::string> borders{"constant"};
  std::vector<int> tiles;
  std::vector<int> lanes{4};
  Trial common;
};

// One trial, or one for each tile size or number of lanes where the implementation has them.
void AddTrials(const Sweep& sweep, Trial trial, std::vector<Trial>& trials) {
  const std::string name = trial.implementation;
  if (name == "variant4") {
    for (const int lanes : sweep.lanes) trials.emplace_back(trial).lanes = lanes;
  } else if ((name == "shared" || name == "variant2") && !sweep.tiles.empty()) {
    for (const int tile : sweep.tiles) {
      trials.emplace_back(trial).implementation = std::format("shared:tile={}", tile);
    }
  } else {
    if (name == "bonus") trial.chain = 2;
    trials.push_back(std::move(trial));
  }
}

std::vector<Trial> Expand(const Sweep& sweep) {
  std::vector<Trial> trials;
  for (const int k : sweep.sizes) {
    Trial trial = sweep.common;
    trial.k = k;
    for (std::string& filter : trial.filters) {
      filter = std::regex_replace(filter, std::regex(R"(\{k\})"), std::to_string(k));
    }
    for (const std::string& border : sweep.borders) {
      trial.border = Parse<Border>(border);
      for (const std::string& name : sweep.implementations) {
        trial.implementation = Lower(name);
        AddTrials(sweep, trial, trials);
      }
    }
  }
  return trials;
}

}  // namespace

std::optional<int> ParseArguments(int argc, char** argv, Settings& settings) {
  CLI::App app("Times Sluice's kernels on noise, beside their floor, and checks their results.",
               "sluice-bench");
  app.option_defaults()->always_capture_default();
  Sweep sweep;
  Shape& shape = settings.images.shape;
  std::string type = "f32";
  const CLI::Range side(1, 1 << 24);
  const auto list = [&](const char* name, auto& values, const char* help) {
    return app.add_option(name, values, help)->delimiter(',');
  };
  app.add_option("--n", settings.images.count, "Images")->check(CLI::Range(1, 1 << 20));
  app.add_option("--h", shape.height, "Their height")->check(side);
  app.add_option("--w", shape.width, "Their width")->check(side);
  app.add_option("--type", type, "Their samples: u8, u16, i16 or f32");
  app.add_option("--channels", shape.channels, "Their channels")->check(CLI::Range(1, 16));
  app.add_flag("--alpha", sweep.common.alpha, "The last of their channels is alpha");
  app.add_flag("--linear", sweep.common.linear, "Filter in linear light");
  app.add_flag("--mixed", settings.images.mixed, "Vary each side by up to a third, at random");
  list("--k", sweep.sizes, "Sides of a random kernel")->check(CLI::Range(1, kMaxKernelSide));
  app.add_option("--chain", sweep.common.chain, "Such kernels in a row")->check(CLI::Range(1, 8));
  app.add_flag("--own-taps", sweep.common.own_taps, "Give each image kernels of its own");
  app.add_option("-f,--filter", sweep.common.filters,
                 "A step in place of the random kernel; repeat for a chain. {k} is each --k");
  list("--impl", sweep.implementations,
       "Implementations; also variant4 (register through the pipeline), bonus (two kernels) and "
       "scalar (a plain loop)");
  list("--border", sweep.borders, "Borders; constant is zero");
  list("--tile", sweep.tiles, "Tile sides for shared")->check(CLI::IsMember({4, 8, 16, 32}));
  list("--lanes", sweep.lanes, "Lanes for variant4")->check(CLI::Range(1, 64));
  app.add_option("--iters", settings.iterations, "Timed runs")->check(CLI::Range(1, 100000));
  app.add_flag("--verify", settings.verify, "Check every image, and exit 1 past the tolerance");
  app.add_flag("--device-query", settings.device_query, "Only describe and measure the GPU");
  app.add_option("--json", settings.json_path, "Write the results to this file");
  app.add_option("--dump", settings.dump_folder, "Write the first image, its taps and results here")
      ->check(CLI::ExistingDirectory);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kExitUsage;
  }
  shape.type = Parse<SampleType>(type);
  if (!IsComputable(shape.type)) throw Error(Reason::kBadOption, "--type is u8, u16, i16 or f32");
  settings.trials = Expand(sweep);
  const auto needs = [&](const char* flag, const char* what, auto uses_it) {
    if (app.count(flag) > 0 && std::ranges::none_of(settings.trials, uses_it)) {
      throw Error(Reason::kBadOption, std::format("{} needs {}", flag, what));
    }
  };
  needs("--tile", "--impl shared",
        [](auto& trial) { return trial.implementation.starts_with("shared:tile"); });
  needs("--alpha", "two or more --channels", [&](auto&) { return shape.channels > 1; });
  needs("--lanes", "--impl variant4", [](auto& trial) { return trial.lanes.has_value(); });
  needs("--k", "{k} in a --filter", [&](auto& trial) {
    return trial.filters.empty() || trial.filters != sweep.common.filters;
  });
  return std::nullopt;
}

}  // namespace sluice::bench
