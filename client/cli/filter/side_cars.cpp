#include "client/cli/filter/side_cars.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <format>
#include <limits>
#include <optional>
#include <utility>

#include "client/cli/filter/world_file.h"
#include "client/cli/fs.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;
using Lasts = SideCarKind::Lasts;

fs::path PathBeside(const Route& item, const SideCar& side_car) {
  const std::string name = side_car.path.filename();
  std::string suffix = name.substr(name.size() - side_car.kind.suffix.size());
  if (side_car.kind.lasts == Lasts::kAsWorldFile && side_car.kind.suffix != ".wld" &&
      FormatOfName(item.input) != FormatOfName(item.output)) {
    suffix = WorldFileExtensionFor(item.output);
  }
  return (side_car.after_extension ? item.output : fs::path(item.output).replace_extension())
             .native() +
         suffix;
}

// What the side-car's copy holds, or else nothing, with the `cause`.
std::optional<std::string> CopyOf(const SideCar& side_car, Source& source,
                                  const std::optional<Placement>& placement, const Strip& strip,
                                  std::string_view& cause) {
  const Lasts lasts = side_car.kind.lasts;
  const auto read = [&] {
    return std::string(
        AsText(ReadAll(*source.Open(side_car.path), std::numeric_limits<std::uint64_t>::max())));
  };
  if (lasts == Lasts::kNever) {
    cause = "it shows or sums up the original's pixels";
  } else if (side_car.kind.suffix == ".xmp" && (strip.xmp || strip.gps)) {
    cause = "it may hold what --strip leaves out";
  } else if (lasts == Lasts::kAlways || (placement && !placement->moved)) {
    return read();
  } else if (lasts == Lasts::kAsWorldFile && placement) {
    cause = "it is not six numbers";
    return MovedWorldFile(read(), *placement);
  } else {
    cause = "the pixels may have moved";
  }
  return std::nullopt;
}

}  // namespace

bool IsWorldFileOfOther(const SideCar& side_car, const fs::path& image) {
  const std::string_view suffix = side_car.kind.suffix;
  return side_car.kind.lasts == Lasts::kAsWorldFile && !side_car.after_extension &&
         suffix != ".wld" && suffix != WorldFileExtensionFor(image) &&
         FormatOfExtension(suffix.substr(0, suffix.size() - 1)) != FormatOfName(image);
}

std::vector<SideCar> SideCarsOf(const fs::path& image, std::span<const SideCarKind> kinds,
                                const std::function<bool(const fs::path&)>& exists) {
  std::vector<SideCar> found;
  const std::string stem = fs::path(image).replace_extension();
  for (const SideCarKind& kind : kinds) {
    const auto look = [&](const std::string& start, bool after_extension) {
      for (const std::string& path :
           {start + std::string(kind.suffix), start + absl::AsciiStrToUpper(kind.suffix)}) {
        if (path == image.native() || !exists(path)) continue;
        found.push_back({path, kind, after_extension});
        return;
      }
    };
    look(image, true);
    if (stem != image.native()) look(stem, false);
  }
  return found;
}

SideCarCopier::SideCarCopier(const FilterCommand& command, Inputs& inputs)
    : command_(command), inputs_(inputs), kinds_(SideCarKinds().begin(), SideCarKinds().end()) {
  if (!command.side_cars) return;
  for (const std::string& extension : *command.side_cars) {
    std::erase_if(kinds_, [&](const SideCarKind& kind) { return kind.suffix == extension; });
    kinds_.push_back({extension, Lasts::kAlways});
  }
}

std::vector<SideCarCopy> SideCarCopier::CopiesFor(const Route& route, const Strip& strip,
                                                  Report& report) const {
  if (!command_.side_cars) return {};
  Source& source = inputs_.SourceOf(route.input);
  const auto exists = [&](const fs::path& path) { return source.HasSideCar(path); };
  std::vector<SideCarCopy> copies;
  for (const SideCar& side_car : SideCarsOf(route.input, kinds_, exists)) {
    if (IsWorldFileOfOther(side_car, route.input)) continue;
    std::string_view cause;
    if (const auto text = CopyOf(side_car, source, report.placement, strip, cause)) {
      const std::span bytes = std::as_bytes(std::span(*text));
      copies.push_back({side_car.path, PathBeside(route, side_car), {bytes.begin(), bytes.end()}});
    } else {
      report.warnings.push_back(
          std::format("its {} side-car was left out: {}", side_car.kind.suffix, cause));
    }
  }
  return copies;
}

}  // namespace sluice::cli
