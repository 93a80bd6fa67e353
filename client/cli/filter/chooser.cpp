#include "client/cli/filter/chooser.h"

#include <format>
#include <utility>

#include "client/cli/files.h"
#include "client/cli/filter/passed_over.h"
#include "client/cli/filter/result_stamp.h"
#include "client/cli/filter/side_cars.h"
#include "client/cli/interrupts.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

// The format of an input's result. Null where it cannot be known.
const FormatInfo* ResultFormatOf(const fs::path& input, const Recipe& recipe) {
  if (recipe.encoding.format) return &InfoOf(*recipe.encoding.format);
  std::error_code ignored;
  const FormatInfo* own = fs::is_regular_file(input, ignored) ? FormatOfFile(input) : nullptr;
  return own != nullptr ? &InfoOf(own->default_output) : nullptr;
}

}  // namespace

Chooser::Chooser(const FilterCommand& command, Destination& destination, WarningLog& warnings,
                 Listener listener)
    : command_(command),
      destination_(destination),
      warnings_(warnings),
      listener_(std::move(listener)),
      recipe_digest_(RecipeDigest(command.recipe)),
      walk_(command.WalkInputs()),
      unmatched_(command.patterns.include) {}

std::optional<WorkItem> Chooser::Next() {
  while (std::optional<WorkItem> item = NextItem()) {
    if (IsWanted(*item)) return item;
  }
  return std::nullopt;
}

std::optional<WorkItem> Chooser::NextItem() {
  const std::scoped_lock lock(walk_mutex_);
  while (!stopped_ && !Interrupted()) {
    const std::optional<WalkEntry> found = walk_.Next();
    if (!found) {
      for (const std::string& pattern : std::exchange(unmatched_, {})) {
        warnings_.Add("--include " + pattern, "a pattern chose no file");
      }
      break;
    }
    std::erase_if(unmatched_, [&](const std::string& pattern) {
      return MatchesPattern(pattern, found->path, found->relative);
    });
    if (std::optional<WorkItem> item = ItemFor(*found)) return item;
  }
  return std::nullopt;
}

// Returns nothing for an entry that is skipped or refused, and records it as such.
std::optional<WorkItem> Chooser::ItemFor(const WalkEntry& found) {
  if (found.kind == WalkEntry::Kind::kUnreadableFolder) {
    const FileError error(FileFault::kUnreadable, "cannot read the folder: " + found.error);
    listener_.failed(
        {.input = found.path, .report = {.status = error.status()}, .file_fault = error.fault()});
    return std::nullopt;
  }
  if (!IsImage(found) || command_.left_out.contains(found.path)) {
    PassOver(found);
    return std::nullopt;
  }
  try {
    return WorkItem{found.path, destination_.Claim(found), found.kind == WalkEntry::Kind::kNamed};
  } catch (const FileError&) {
    FailWithCurrentException(found.path);
    return std::nullopt;
  }
}

void Chooser::PassOver(const WalkEntry& found) {
  listener_.skipped(&Statistics::not_images);
  std::error_code ignored;
  if (command_.left_out.contains(found.path)) {
    warnings_.Add(found.path, std::format("two inputs have one result name: left out {}, and kept "
                                          "its namesake",
                                          found.path.native()));
  } else if (SideCarSuffixOf(found.path) && (command_.side_cars || !command_.patterns.empty())) {
    return;  // Its image sees to it.
  } else if (!fs::is_directory(found.path, ignored) || !destination_.Covers(found.path)) {
    if (const auto omission = OmissionOf(found)) warnings_.Add(found.path, *omission);
  }
}

// Whether the item's result may and should be written. This runs outside the walk's lock, as a look
// into the output folder waits for the threads that write there.
bool Chooser::IsWanted(WorkItem& item) {
  if ((item.named || !command_.patterns.empty()) && !command_.side_cars &&
      item.input != kPipeName) {
    for (const SideCar& side_car : SideCarsOf(item.input, SideCarKinds())) {
      const auto omission = OmissionOf({WalkEntry::Kind::kFile, side_car.path});
      if (omission) warnings_.Add(side_car.path, *omission);
    }
  }
  if (command_.target == Target::kPipe) return true;
  try {
    destination_.CheckIsNoInput(item.output, item.input);
    return !command_.skip_existing || !KeepsExisting(item);
  } catch (const FileError&) {
    FailWithCurrentException(item.input);
    return false;
  }
}

// Whether the item has a whole result already, in which case it is recorded as skipped.
bool Chooser::KeepsExisting(WorkItem& item) {
  if (std::error_code ignored; !fs::is_regular_file(item.output, ignored)) return false;
  if (!IsWholeResult(item.output, ResultFormatOf(item.input, command_.recipe))) {
    item.warnings.push_back(
        std::format("made an existing result again: {} was empty, damaged or in another format",
                    item.output.native()));
    return false;
  }
  if (const auto stamp = StampOf(item.output); stamp && stamp->recipe != recipe_digest_) {
    warnings_.Add(
        item.input,
        std::format("kept a result of another chain or other options: delete {}, or leave "
                    "out --skip-existing, to make it again",
                    item.output.native()));
  }
  listener_.skipped(&Statistics::existing);
  return true;
}

void Chooser::FailWithCurrentException(const fs::path& input) const {
  Outcome outcome{.input = input};
  outcome.FailWithCurrentException();
  listener_.failed(outcome);
}

}  // namespace sluice::cli
