#include "client/cli/filter/name_clashes.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <format>
#include <map>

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

}  // namespace

NameClashes FindNameClashes(const FilterCommand& command) {
  const Recipe& recipe = command.recipe;
  if (command.target != Target::kFolder) return {};
  const bool all_may_clash = command.any_names_may_clash();
  const auto for_each_input = [&](const auto& visit) {
    Walk walk = command.WalkInputs();
    while (const std::optional<WalkEntry> found = walk.Next()) {
      const std::string name = ResultNameOf(*found, recipe, command.suffix);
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
                                        (command.output / name).string(), Join(inputs, " and ")));
  }
  return clashes;
}

}  // namespace sluice::cli
