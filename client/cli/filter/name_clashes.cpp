#include "client/cli/filter/name_clashes.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <format>
#include <map>

#include "client/cli/file_identity.h"
#include "common/base/text.h"
#include "common/formats/format_info.h"

namespace sluice::cli {

namespace {

bool GivesWay(const Entry& found) {
  if (found.kind == Entry::Kind::kNamed) return false;
  const FormatInfo* named = FormatOfName(found.path);
  return (named != nullptr && named->gives_way) || UnpackedFitsName(found.path);
}

bool HasDroppedParts(const std::filesystem::path& url) {
  const std::string_view key = SplitUrl(url.native()).key;
  return PlainPathOf(key).value_or("").native() != key;
}

// `inputs_of` has the inputs for each name of a result.
NameClashes ClashesOf(const std::map<std::string, std::vector<Entry>>& inputs_of,
                      const Output& output) {
  NameClashes clashes;
  for (const auto& [name, entries] : inputs_of) {
    if (entries.size() < 2) continue;
    std::vector<std::string> paths;
    for (const Entry& found : entries) {
      if (GivesWay(found)) {
        clashes.left_out.insert(found.path);
      } else {
        paths.push_back(found.path);
      }
    }
    if (paths.empty()) clashes.left_out.erase(std::ranges::min(entries, {}, &Entry::path).path);
    if (paths.size() < 2) continue;
    std::ranges::sort(paths);
    clashes.lines.push_back(std::format("{} would be the result of {}",
                                        (output.output / name).string(), Join(paths, " and ")));
  }
  return clashes;
}

// An output, and its path without links.
using RealOutput = std::pair<const Output*, std::filesystem::path>;

// Those that lie in another, or hold one.
std::vector<RealOutput> OverlappingOutputs(const FilterCommand& command) {
  std::vector<RealOutput> all;
  for (const Output* output : command.outputs()) {
    const std::filesystem::path real =
        IsBucketUrl(output->output) ? output->output : RealPath(output->output);
    if (output->target == Target::kFolder) all.emplace_back(output, real / "");
    if (output->target == Target::kFile || output->target == Target::kTar)
      all.emplace_back(output, real);
  }
  std::vector<RealOutput> overlapping;
  for (const RealOutput& one : all) {
    const auto overlaps = [&](const RealOutput& other) {
      const std::string& first = one.second.native();
      const std::string& second = other.second.native();
      return &one != &other && (first.starts_with(second) || second.starts_with(first));
    };
    if (std::ranges::any_of(all, overlaps)) overlapping.push_back(one);
  }
  return overlapping;
}

}  // namespace

NameClashes FindNameClashes(const FilterCommand& command, const Output& output, Inputs& inputs) {
  const Recipe& recipe = output.recipe;
  if (output.target != Target::kFolder && output.target != Target::kTar) return {};
  // Otherwise two results share a name only if one of them is renamed, so few need remembering.
  const bool all_may_clash =
      recipe.encoding.format || command.inputs.size() > 1 || !output.suffix.empty();
  const auto for_each_input = [&](const auto& visit) {
    const Entries next = inputs.OfAllShards();
    while (const std::optional<Entry> found = next()) {
      if (output.target == Target::kTar && found->kind == Entry::Kind::kTar) continue;
      const std::string name = ResultNameOf(*found, recipe, output.suffix);
      visit(*found, name, std::hash<std::string>()(name));
    }
  };

  absl::flat_hash_set<std::size_t> seen;
  absl::flat_hash_set<std::size_t> suspects;
  for_each_input([&](const Entry& found, const std::string& name, std::size_t hash) {
    // The key a//b has the name a/b.
    const bool renamed =
        name != found.relative.native() || (IsBucketUrl(found.path) && HasDroppedParts(found.path));
    if (all_may_clash ? command.shard.Takes(found.relative) && !seen.insert(hash).second : renamed)
      suspects.insert(hash);
  });
  if (command.shard.count > 1 && all_may_clash) {
    for_each_input([&](const Entry& found, const std::string& /*name*/, std::size_t hash) {
      if (seen.contains(hash) && !command.shard.Takes(found.relative)) suspects.insert(hash);
    });
  }
  if (suspects.empty()) return {};

  // Only now are files opened, to see whether they are images.
  std::map<std::string, std::vector<Entry>> inputs_of;
  for_each_input([&](const Entry& found, const std::string& name, std::size_t hash) {
    if (suspects.contains(hash) && HasResult(found)) inputs_of[name].push_back(found);
  });
  return ClashesOf(inputs_of, output);
}

std::vector<std::string> FindClashesAmongOutputs(const FilterCommand& command, Inputs& inputs) {
  const std::vector<RealOutput> outputs = OverlappingOutputs(command);
  if (outputs.empty()) return {};
  const auto for_each_result = [&](const auto& visit) {
    const Entries next = inputs.OfAllShards();
    for (bool first = true; const std::optional<Entry> found = next();) {
      const bool is_first = first && HasResult(*found);
      first &= !is_first;
      for (const auto& [output, real] : outputs) {
        if (output->left_out.contains(found->path) || (output->target == Target::kTar && !is_first))
          continue;
        const std::string path = output->target == Target::kFolder
                                     ? real / ResultNameOf(*found, output->recipe, output->suffix)
                                     : real;
        visit(*found, *output, path, std::hash<std::string>()(path));
      }
    }
  };

  absl::flat_hash_set<std::size_t> seen;
  absl::flat_hash_set<std::size_t> suspects;
  for_each_result([&](const Entry&, const Output&, const std::string&, std::size_t hash) {
    if (!seen.insert(hash).second) suspects.insert(hash);
  });
  if (suspects.empty()) return {};

  std::map<std::string, std::vector<std::string>> sources_of;
  for_each_result(
      [&](const Entry& found, const Output& output, const std::string& path, std::size_t hash) {
        if (!suspects.contains(hash) || !HasResult(found)) return;
        sources_of[path].push_back(
            std::format("{} for {} {}", found.path.native(), output.flag, output.output.native()));
      });
  std::vector<std::string> lines;
  for (const auto& [path, sources] : sources_of) {
    if (sources.size() > 1)
      lines.push_back(std::format("{} would be the result of {}", path, Join(sources, " and of ")));
  }
  return lines;
}

}  // namespace sluice::cli
