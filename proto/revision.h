#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sluice/recipe.h"

// A server ignores the settings that it does not know, and would give a wrong result. So it states
// its revision in sluice.v1.Accepted, and a client uses no setting of a later one.
namespace sluice::wire {

constexpr std::uint32_t kRevision = 2;
constexpr std::uint32_t kRevisionOfVolumes = 2;  // And of blocks.

struct NewSetting {
  const char* field;
  std::string_view meaning;  // Such as "linear light".
};

// A setting in use that a server of this revision would ignore, if there is one.
std::optional<NewSetting> IgnoredAt(std::uint32_t revision, const RecipeOverride& parts);
std::optional<NewSetting> IgnoredAt(std::uint32_t revision, const Recipe& recipe);

}  // namespace sluice::wire
