#include "client/cli/filter/chooser.h"

#include <algorithm>
#include <format>
#include <utility>

#include "client/cli/filter/passed_over.h"
#include "client/cli/filter/side_cars.h"
#include "client/cli/fs.h"
#include "client/cli/interrupts.h"

namespace sluice::cli {

Chooser::Chooser(const FilterCommand& command, Inputs& inputs, Sinks& sinks, WarningLog& warnings,
                 Listener listener)
    : command_(command),
      outputs_(command.outputs()),
      inputs_(inputs),
      sinks_(sinks),
      warnings_(warnings),
      listener_(std::move(listener)),
      packed_already_(outputs_.size()),
      next_(inputs.OfOwnShard()) {
  for (int index = 0; index < std::ssize(outputs_); ++index) {
    const Output& output = *outputs_[index];
    if (output.target != Target::kTar) continue;
    WorkItem whole{{{}, output.output}, index};
    try {
      packed_already_[index] = !IsMissing(whole);
      if (!packed_already_[index]) sinks_[index].CheckIsNoOriginal(whole);
    } catch (const FileError& error) {
      throw Error(Reason::kBadOption, std::format("{}: {}", output.flag, error.what()));
    }
    for (const std::string& warning : whole.warnings) warnings_.Add(output.output, warning);
  }
}

bool Chooser::stopped() const { return stopped_ || Interrupted(); }

std::optional<Work> Chooser::Next() {
  while (std::optional<Work> work = NextClaimed()) {
    WarnOfSideCars(work->input);
    std::vector<WorkItem> wanted;
    for (WorkItem& item : work->items) {
      if (IsWanted(item)) wanted.push_back(std::move(item));
    }
    work->items = std::move(wanted);
    if (!work->items.empty()) return work;
  }
  return std::nullopt;
}

std::optional<Work> Chooser::NextClaimed() {
  const std::scoped_lock lock(next_mutex_);
  while (!stopped()) {
    std::optional<Entry> found = next_();
    if (!found) {
      std::call_once(ended_, [this] { WarnOfUnmatchedPatterns(); });
      break;
    }
    if (std::vector<WorkItem> items = ItemsFor(*found); !items.empty())
      return Work{std::move(*found), std::move(items)};
  }
  return std::nullopt;
}

void Chooser::WarnOfUnmatchedPatterns() {
  std::vector<std::string> unmatched = command_.patterns.include;
  const Entries next = inputs_.OfAllShards();
  for (std::optional<Entry> found; !unmatched.empty() && (found = next());) {
    std::erase_if(unmatched, [&](const std::string& pattern) {
      return MatchesPattern(pattern, found->path, found->relative);
    });
  }
  for (const std::string& pattern : unmatched)
    warnings_.Add("--include " + pattern, "a pattern chose no file");
}

// Leaves out what is skipped or refused, and records it as such.
std::vector<WorkItem> Chooser::ItemsFor(const Entry& found) {
  if (!found.error.empty()) {
    const FileError error(FileFault::kUnreadable, found.error);
    const auto& tell =
        found.kind == Entry::Kind::kUnreadableFolder ? listener_.unlisted : listener_.failed;
    tell({.input = found.path, .report = {.status = error.status()}, .file_fault = error.fault()});
    return {};
  }
  if (!HasResult(found)) {
    PassOver(found);
    return {};
  }
  std::vector<WorkItem> items;
  std::size_t left_out = 0;
  for (int index = 0; index < std::ssize(outputs_); ++index) {
    const Output& output = *outputs_[index];
    if (output.left_out.contains(found.path)) {
      ++left_out;
      continue;
    }
    try {
      fs::path result = sinks_[index].Claim(found);
      if (output.target == Target::kTar && found.kind != Entry::Kind::kTar)
        result /= ResultNameOf(found, output.recipe, output.suffix);
      items.push_back({{found.path, std::move(result)}, index});
    } catch (const FileError&) {
      FailWithCurrentException({found.path});
    }
  }
  if (left_out == outputs_.size()) listener_.skipped(&Statistics::not_images);
  if (left_out > 0) {
    warnings_.Add(found.path, std::format("two inputs have one result name: left out {}, and kept "
                                          "its namesake",
                                          found.path.native()));
  }
  return items;
}

void Chooser::PassOver(const Entry& found) {
  listener_.skipped(&Statistics::not_images);
  if (SideCarSuffixOf(found.path) && (command_.side_cars || !command_.patterns.empty())) {
    return;  // Its image sees to it.
  }
  const auto covers = [&](const Destination& destination) {
    return destination.Covers(found.path);
  };
  if (std::error_code ignored; found.kind == Entry::Kind::kOther &&
                               fs::is_directory(found.path, ignored) &&
                               std::ranges::any_of(sinks_.destinations(), covers))
    return;
  if (const auto omission = OmissionOf(found)) return warnings_.Add(found.path, *omission);
  if (command_.packs() && !command_.side_cars && found.path.has_extension() &&
      !IsHidden(found.path)) {
    warnings_.Add(found.path, Omission{"packed no files but images",
                                       "--side-cars=txt,json packs such labels with them",
                                       found.path.extension()});
  }
}

void Chooser::WarnOfSideCars(const Entry& found) {
  // Otherwise they are among the entries.
  const bool unseen = found.kind == Entry::Kind::kNamed || !command_.patterns.empty();
  if (!unseen || command_.side_cars || found.path == kPipeName) return;
  Source& source = inputs_.SourceOf(found.path);
  const auto exists = [&](const fs::path& path) { return source.HasSideCar(path); };
  for (const SideCar& side_car : SideCarsOf(found.path, SideCarKinds(), exists)) {
    const auto omission = OmissionOf({Entry::Kind::kFile, side_car.path});
    if (omission) warnings_.Add(side_car.path, *omission);
  }
}

// Whether the item's result may and should be written. This runs outside the lock, as a look into
// the output folder waits for the threads that write there.
bool Chooser::IsWanted(WorkItem& item) {
  try {
    if (outputs_[item.index]->target == Target::kTar ? !packed_already_[item.index]
                                                     : IsMissing(item))
      return true;
    listener_.skipped(&Statistics::existing);
  } catch (const FileError&) {
    FailWithCurrentException(item);
  }
  return false;
}

// Whether --skip-existing leaves the result to be made. Throws where it would replace an input.
bool Chooser::IsMissing(WorkItem& item) {
  Sink& sink = sinks_[item.index];
  sink.CheckIsNoInput(item);
  const Sink::Existing existing = command_.skip_existing ? sink.Find(item) : Sink::Existing::kNone;
  if (existing == Sink::Existing::kDamaged) {
    item.warnings.push_back(
        std::format("made an existing result again: {} was empty, damaged or in another format",
                    item.output.native()));
  } else if (existing == Sink::Existing::kOfOtherRecipe) {
    warnings_.Add(
        item.input.empty() ? item.output : item.input,
        std::format("kept a result of another chain or other options: delete {}, or leave "
                    "out --skip-existing, to make it again",
                    item.output.native()));
  }
  return existing == Sink::Existing::kNone || existing == Sink::Existing::kDamaged;
}

void Chooser::FailWithCurrentException(const Route& route) const {
  Outcome outcome{.input = route.input, .result = route.output};
  outcome.FailWithCurrentException();
  listener_.failed(outcome);
}

}  // namespace sluice::cli
