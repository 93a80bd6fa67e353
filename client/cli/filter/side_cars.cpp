#include "client/cli/filter/side_cars.h"

#include <absl/strings/ascii.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <optional>
#include <utility>

#include "client/cli/filter/result_stamp.h"
#include "client/cli/filter/world_file.h"
#include "common/base/text.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;
using Lasts = SideCarKind::Lasts;

// Marks a result beside which side-cars were written, so that no other costs a search for them.
constexpr const char* kSideCarsAttribute = "user.sluice.side-cars";

// One with the extension for another format belongs to a namesake.
bool IsWorldFileOfOther(const SideCar& side_car, const fs::path& image) {
  const std::string_view suffix = side_car.kind.suffix;
  return side_car.kind.lasts == Lasts::kAsWorldFile && !side_car.after_extension &&
         suffix != ".wld" && suffix != WorldFileExtensionFor(image) &&
         FormatOfExtension(suffix.substr(0, suffix.size() - 1)) != FormatOfName(image);
}

std::string ReadWholeFile(const fs::path& path) {
  std::error_code unknown;  // ReadFile names the cause.
  const std::vector<std::byte> bytes = ReadFile(path, fs::file_size(path, unknown)).ToVector();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

fs::path PathBeside(const WorkItem& item, const SideCar& side_car) {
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
std::optional<std::string> CopyOf(const SideCar& side_car,
                                  const std::optional<Placement>& placement, const Strip& strip,
                                  std::string_view& cause) {
  const Lasts lasts = side_car.kind.lasts;
  if (lasts == Lasts::kNever) {
    cause = "it shows or sums up the original's pixels";
  } else if (side_car.kind.suffix == ".xmp" && (strip.xmp || strip.gps)) {
    cause = "it may hold what --strip leaves out";
  } else if (lasts == Lasts::kAlways || (placement && !placement->moved)) {
    return ReadWholeFile(side_car.path);
  } else if (lasts == Lasts::kAsWorldFile && placement) {
    cause = "it is not six numbers";
    return MovedWorldFile(ReadWholeFile(side_car.path), *placement);
  } else {
    cause = "the pixels may have moved";
  }
  return std::nullopt;
}

}  // namespace

std::vector<SideCar> SideCarsOf(const fs::path& image, std::span<const SideCarKind> kinds) {
  std::vector<SideCar> found;
  const std::string stem = fs::path(image).replace_extension();
  for (const SideCarKind& kind : kinds) {
    const auto look = [&](const std::string& start, bool after_extension) {
      for (const std::string& path :
           {start + std::string(kind.suffix), start + absl::AsciiStrToUpper(kind.suffix)}) {
        if (path == image.native() || access(path.c_str(), F_OK) != 0) continue;
        found.push_back({path, kind, after_extension});
        return;
      }
    };
    look(image, true);
    if (stem != image.native()) look(stem, false);
  }
  return found;
}

SideCarCopier::SideCarCopier(const FilterCommand& command)
    : command_(command), kinds_(SideCarKinds().begin(), SideCarKinds().end()) {
  if (!command.side_cars) return;
  for (const std::string& extension : *command.side_cars) {
    std::erase_if(kinds_, [&](const SideCarKind& kind) { return kind.suffix == extension; });
    kinds_.push_back({extension, Lasts::kAlways});
  }
}

std::vector<std::unique_ptr<AtomicFile>> SideCarCopier::Copy(const WorkItem& item,
                                                             const AtomicFile& result,
                                                             Report& report) {
  std::vector<SideCar> side_cars;
  if (command_.side_cars) side_cars = SideCarsOf(item.input, kinds_);
  std::erase_if(side_cars, [&](const SideCar& it) { return IsWorldFileOfOther(it, item.input); });
  std::vector<std::unique_ptr<AtomicFile>> copies;
  for (const SideCar& side_car : side_cars) {
    std::string_view cause;
    const std::optional<std::string> text = CopyOf(side_car, report.placement, item.strip, cause);
    if (!text) {
      report.warnings.push_back(
          std::format("its {} side-car was left out: {}", side_car.kind.suffix, cause));
    } else if (const fs::path path = PathBeside(item, side_car);
               Claim(path, side_car.path, *text, report)) {
      const std::span bytes = std::as_bytes(std::span(*text));
      copies.push_back(std::make_unique<AtomicFile>(path));
      WriteStamped(*copies.back(), Bytes(std::vector(bytes.begin(), bytes.end())), 0);
    }
  }
  const bool had_some = getxattr(item.output.c_str(), kSideCarsAttribute, nullptr, 0) >= 0;
  if ((had_some && WarnOfLeftovers(item, report)) || !side_cars.empty()) {
    fsetxattr(result.descriptor(), kSideCarsAttribute, "1", 1, 0);
  }
  return copies;
}

bool SideCarCopier::WarnOfLeftovers(const WorkItem& item, Report& report) {
  bool found = false;
  for (const SideCar& side_car : SideCarsOf(item.output, SideCarKinds())) {
    if (IsWorldFileOfOther(side_car, item.output) || !StampOf(side_car.path)) continue;
    found = true;
    const std::scoped_lock lock(mutex_);
    if (side_car.kind.lasts == Lasts::kAlways ||
        claimed_.contains(absl::HashOf(side_car.path.native())))
      continue;
    report.warnings.push_back(
        std::format("an earlier run's side-car may not be true of this result: delete {}",
                    side_car.path.string()));
  }
  return found;
}

bool SideCarCopier::Claim(const fs::path& path, const fs::path& source, const std::string& bytes,
                          Report& report) {
  const std::size_t digest = absl::HashOf(bytes);
  std::unique_lock lock(mutex_);
  const auto [claim, first] = claimed_.try_emplace(absl::HashOf(path.native()), digest);
  const bool same_as_claimed = claim->second == digest;
  lock.unlock();
  std::error_code ignored;
  if (first && !fs::exists(fs::symlink_status(path, ignored))) return true;
  if (first ? fs::is_regular_file(path, ignored) && ReadWholeFile(path) == bytes : same_as_claimed)
    return false;
  // Only an earlier run's copy is replaced, and not where this run may read it.
  const bool may_be_read = IdentityOf(FolderAbove(path)) == IdentityOf(FolderAbove(source));
  if (first && IsAsStamped(path) && !may_be_read) return true;
  report.warnings.push_back(
      std::format("a side-car was left out: {} is another file's", path.string()));
  return false;
}

}  // namespace sluice::cli
