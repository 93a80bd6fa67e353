#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "client/cli/storage/entry.h"

// What a run leaves out that its user may miss.
namespace sluice::cli {

// A warning whose files are counted by `detail`, such as their format.
struct Omission {
  std::string_view what;
  std::string_view advice;
  std::string detail;
};

// For an entry that is not an image. Nothing where it is certainly no picture, as text is.
std::optional<Omission> OmissionOf(const Entry& found);

}  // namespace sluice::cli
