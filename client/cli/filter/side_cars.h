#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "client/cli/file_names.h"
#include "client/cli/filter/settings.h"
#include "client/cli/storage/inputs.h"
#include "client/cli/storage/sink.h"

namespace sluice::cli {

struct SideCar {
  std::filesystem::path path;
  SideCarKind kind;
  bool after_extension = false;  // As in `a.jpg.xmp`, and not `a.xmp`.
};

std::vector<SideCar> SideCarsOf(const std::filesystem::path& image,
                                std::span<const SideCarKind> kinds,
                                const std::function<bool(const std::filesystem::path&)>& exists);

// One with the extension for another format belongs to a namesake.
bool IsWorldFileOfOther(const SideCar& side_car, const std::filesystem::path& image);

// Does what --side-cars asks. It borrows what it is given. Thread-safe.
class SideCarCopier {
 public:
  SideCarCopier(const FilterCommand& command, Inputs& inputs);

  // The side-cars for a result. Warns in its `report` of those that are left out.
  std::vector<SideCarCopy> CopiesFor(const Route& route, const Strip& strip, Report& report) const;

 private:
  const FilterCommand& command_;
  Inputs& inputs_;
  std::vector<SideCarKind> kinds_;
};

}  // namespace sluice::cli
