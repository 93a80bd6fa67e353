#include "client/cli/filter/side_cars.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <limits>
#include <utility>

#include "client/cli/filter/result_stamp.h"
#include "client/cli/filter/world_file.h"
#include "common/base/text.h"
#include "common/plan/sized_plan.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;
using Lasts = SideCarKind::Lasts;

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
std::optional<std::string> CopyOf(const SideCar& side_car, const std::optional<ImageChange>& change,
                                  const Strip& strip, std::string_view& cause) {
  const Lasts lasts = side_car.kind.lasts;
  if (lasts == Lasts::kNever) {
    cause = "it shows or sums up the original's pixels";
  } else if (side_car.kind.suffix == ".xmp" && (strip.xmp || strip.gps)) {
    cause = "it may hold what --strip leaves out";
  } else if (lasts == Lasts::kAlways || (change && !change->moves())) {
    return ReadWholeFile(side_car.path);
  } else if (lasts == Lasts::kAsWorldFile && change) {
    cause = "it is not six numbers";
    return MovedWorldFile(ReadWholeFile(side_car.path), change->coordinates);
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
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only such a command has a copier
  for (const std::string& extension : command.side_cars.value()) {
    std::erase_if(kinds_, [&](const SideCarKind& kind) { return kind.suffix == extension; });
    kinds_.push_back({extension, Lasts::kAlways});
  }
  try {
    plan_ = Chain(command.recipe.steps, command.recipe.options).WidestPlan();
  } catch (const Error&) {
    plan_ = nullptr;
  }
}

std::vector<std::unique_ptr<AtomicFile>> SideCarCopier::Copy(const WorkItem& item,
                                                             const codecs::Outline& input,
                                                             Report& report) {
  const std::vector<SideCar> side_cars = SideCarsOf(item.input, kinds_);
  const auto change = side_cars.empty() ? std::nullopt : ChangeOf(input, report.shape);
  std::vector<std::unique_ptr<AtomicFile>> copies;
  for (const SideCar& side_car : side_cars) {
    std::string_view cause;
    const std::optional<std::string> text =
        CopyOf(side_car, change, command_.recipe.encoding.strip, cause);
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
  return copies;
}

// A crop counts in the picture as it is displayed, so an orientation would move it elsewhere. Maps
// have none, and a side-car of a photograph is dropped after any crop.
std::optional<ImageChange> SideCarCopier::ChangeOf(const codecs::Outline& outline,
                                                   const Shape& result) const {
  const std::uint64_t longer = std::max(outline.width, outline.height);
  if (!plan_ || outline.width == 0 || outline.height == 0 ||
      longer > std::numeric_limits<int>::max())
    return std::nullopt;
  try {
    const Shape input{static_cast<int>(outline.width), static_cast<int>(outline.height), 1,
                      SampleType::kF32};
    const ImageChange change = SizedPlan(*plan_, input).Change();
    if (change.to.width == result.width && change.to.height == result.height) return change;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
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
