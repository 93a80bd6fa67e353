#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sluice/recipe.h"
#include "sluice/report.h"

// The names that users see and type, for the enums of the public headers.
namespace sluice {

// "unknown" for a value that a later release added.
template <class Enum>
std::string Name(Enum value);

template <class Enum>
std::vector<std::string> Names();

// Takes any letter case, and other spellings such as `jpeg`. Throws kBadOption with a suggestion.
template <class Enum>
Enum Parse(std::string_view text);

}  // namespace sluice
