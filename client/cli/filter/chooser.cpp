#include "client/cli/filter/chooser.h"

#include <algorithm>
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

Chooser::Chooser(const FilterCommand& command, std::deque<Destination>& destinations,
                 WarningLog& warnings, Listener listener)
    : command_(command),
      destinations_(destinations),
      warnings_(warnings),
      listener_(std::move(listener)),
      walk_(command.WalkInputs()),
      unmatched_(command.patterns.include) {
  for (const Output* output : command.outputs())
    recipe_digests_.push_back(RecipeDigest(output->recipe));
}

std::vector<WorkItem> Chooser::Next() {
  for (std::vector<WorkItem> items; !(items = NextItems()).empty();) {
    WarnOfSideCars(items.front());
    std::vector<WorkItem> wanted;
    for (WorkItem& item : items) {
      if (IsWanted(item)) wanted.push_back(std::move(item));
    }
    if (!wanted.empty()) return wanted;
  }
  return {};
}

std::vector<WorkItem> Chooser::NextItems() {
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
    if (std::vector<WorkItem> items = ItemsFor(*found); !items.empty()) return items;
  }
  return {};
}

// Leaves out what is skipped or refused, and records it as such.
std::vector<WorkItem> Chooser::ItemsFor(const WalkEntry& found) {
  if (found.kind == WalkEntry::Kind::kUnreadableFolder) {
    const FileError error(FileFault::kUnreadable, "cannot read the folder: " + found.error);
    listener_.failed(
        {.input = found.path, .report = {.status = error.status()}, .file_fault = error.fault()});
    return {};
  }
  if (!IsImage(found)) {
    PassOver(found);
    return {};
  }
  std::vector<WorkItem> items;
  std::size_t left_out = 0;
  for (int index = 0; index < std::ssize(destinations_); ++index) {
    const Output& output = destinations_[index].output();
    if (output.left_out.contains(found.path)) {
      ++left_out;
      continue;
    }
    WorkItem item{.input = found.path,
                  .named = found.kind == WalkEntry::Kind::kNamed,
                  .index = index,
                  .strip = output.recipe.encoding.strip};
    try {
      item.output = destinations_[index].Claim(found);
      items.push_back(std::move(item));
    } catch (const FileError&) {
      FailWithCurrentException({.input = found.path});
    }
  }
  if (left_out == destinations_.size()) listener_.skipped(&Statistics::not_images);
  if (left_out > 0) {
    warnings_.Add(found.path, std::format("two inputs have one result name: left out {}, and kept "
                                          "its namesake",
                                          found.path.native()));
  }
  return items;
}

void Chooser::PassOver(const WalkEntry& found) {
  listener_.skipped(&Statistics::not_images);
  if (SideCarSuffixOf(found.path) && (command_.side_cars || !command_.patterns.empty())) {
    return;  // Its image sees to it.
  }
  const auto covers = [&](const Destination& destination) {
    return destination.Covers(found.path);
  };
  if (std::error_code ignored;
      fs::is_directory(found.path, ignored) && std::ranges::any_of(destinations_, covers))
    return;
  if (const auto omission = OmissionOf(found)) warnings_.Add(found.path, *omission);
}

void Chooser::WarnOfSideCars(const WorkItem& item) {
  if ((!item.named && command_.patterns.empty()) || command_.side_cars || item.input == kPipeName)
    return;
  for (const SideCar& side_car : SideCarsOf(item.input, SideCarKinds())) {
    const auto omission = OmissionOf({WalkEntry::Kind::kFile, side_car.path});
    if (omission) warnings_.Add(side_car.path, *omission);
  }
}

// Whether the item's result may and should be written. This runs outside the walk's lock, as a look
// into the output folder waits for the threads that write there.
bool Chooser::IsWanted(WorkItem& item) {
  Destination& destination = destinations_[item.index];
  if (destination.output().target == Target::kPipe) return true;
  try {
    destination.CheckIsNoInput(item.output, item.input);
    return !command_.skip_existing || !KeepsExisting(item);
  } catch (const FileError&) {
    FailWithCurrentException(item);
    return false;
  }
}

// Whether the item has a whole result already, in which case it is recorded as skipped.
bool Chooser::KeepsExisting(WorkItem& item) {
  if (std::error_code ignored; !fs::is_regular_file(item.output, ignored)) return false;
  if (!IsWholeResult(item.output,
                     ResultFormatOf(item.input, destinations_[item.index].output().recipe))) {
    item.warnings.push_back(
        std::format("made an existing result again: {} was empty, damaged or in another format",
                    item.output.native()));
    return false;
  }
  if (const auto stamp = StampOf(item.output); stamp && stamp->recipe != DigestOf(item)) {
    warnings_.Add(
        item.input,
        std::format("kept a result of another chain or other options: delete {}, or leave "
                    "out --skip-existing, to make it again",
                    item.output.native()));
  }
  listener_.skipped(&Statistics::existing);
  return true;
}

void Chooser::FailWithCurrentException(const WorkItem& item) const {
  Outcome outcome{.input = item.input, .result = item.output};
  outcome.FailWithCurrentException();
  listener_.failed(outcome);
}

}  // namespace sluice::cli
