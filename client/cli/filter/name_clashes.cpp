#include "client/cli/filter/name_clashes.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <format>
#include <map>

#include "client/cli/file_identity.h"
#include "client/cli/walk.h"
#include "common/base/text.h"
#include "common/formats/format_info.h"

namespace sluice::cli {

namespace {

bool GivesWay(const WalkEntry& found) {
  if (found.kind == WalkEntry::Kind::kNamed) return false;
  const FormatInfo* named = FormatOfName(found.path);
  return (named != nullptr && named->gives_way) || UnpackedFitsName(found.path);
}

// An output, and its path without links.
using RealOutput = std::pair<const Output*, std::filesystem::path>;

// Those that lie in another, or hold one.
std::vector<RealOutput> OverlappingOutputs(const FilterCommand& command) {
  std::vector<RealOutput> all;
  for (const Output* output : command.outputs()) {
    if (output->target == Target::kFolder) all.emplace_back(output, RealPath(output->output) / "");
    if (output->target == Target::kFile) all.emplace_back(output, RealPath(output->output));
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

NameClashes FindNameClashes(const FilterCommand& command, const Output& output) {
  const Recipe& recipe = output.recipe;
  if (output.target != Target::kFolder) return {};
  // Otherwise two results share a name only if one of them is renamed, so few need remembering.
  const bool all_may_clash =
      recipe.encoding.format || command.inputs.size() > 1 || !output.suffix.empty();
  const auto for_each_input = [&](const auto& visit) {
    Walk walk = command.WalkInputs();
    while (const std::optional<WalkEntry> found = walk.Next()) {
      const std::string name = ResultNameOf(*found, recipe, output.suffix);
      visit(*found, name, std::hash<std::string>()(name));
    }
  };

  absl::flat_hash_set<std::size_t> seen;
  absl::flat_hash_set<std::size_t> suspects;
  for_each_input([&](const WalkEntry& found, const std::string& name, std::size_t hash) {
    if (all_may_clash ? !seen.insert(hash).second : name != found.relative.native())
      suspects.insert(hash);
  });
  if (suspects.empty()) return {};

  // Only now are files opened, to see whether they are images.
  std::map<std::string, std::vector<WalkEntry>> inputs_of;
  for_each_input([&](const WalkEntry& found, const std::string& name, std::size_t hash) {
    if (suspects.contains(hash) && IsImage(found)) inputs_of[name].push_back(found);
  });
  NameClashes clashes;
  for (const auto& [name, entries] : inputs_of) {
    if (entries.size() < 2) continue;
    std::vector<std::string> inputs;
    for (const WalkEntry& found : entries) {
      if (GivesWay(found)) {
        clashes.left_out.insert(found.path);
      } else {
        inputs.push_back(found.path);
      }
    }
    if (inputs.empty())
      clashes.left_out.erase(std::ranges::min(entries, {}, &WalkEntry::path).path);
    if (inputs.size() < 2) continue;
    std::ranges::sort(inputs);
    clashes.lines.push_back(std::format("{} would be the result of {}",
                                        (output.output / name).string(), Join(inputs, " and ")));
  }
  return clashes;
}

std::vector<std::string> FindClashesAmongOutputs(const FilterCommand& command) {
  const std::vector<RealOutput> outputs = OverlappingOutputs(command);
  if (outputs.empty()) return {};
  const auto for_each_result = [&](const auto& visit) {
    Walk walk = command.WalkInputs();
    while (const std::optional<WalkEntry> found = walk.Next()) {
      for (const auto& [output, real] : outputs) {
        if (output->left_out.contains(found->path)) continue;
        const std::string path = output->target == Target::kFolder
                                     ? real / ResultNameOf(*found, output->recipe, output->suffix)
                                     : real;
        visit(*found, *output, path, std::hash<std::string>()(path));
      }
    }
  };

  absl::flat_hash_set<std::size_t> seen;
  absl::flat_hash_set<std::size_t> suspects;
  for_each_result([&](const WalkEntry&, const Output&, const std::string&, std::size_t hash) {
    if (!seen.insert(hash).second) suspects.insert(hash);
  });
  if (suspects.empty()) return {};

  std::map<std::string, std::vector<std::string>> sources_of;
  for_each_result(
      [&](const WalkEntry& found, const Output& output, const std::string& path, std::size_t hash) {
        if (!suspects.contains(hash) || !IsImage(found)) return;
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
