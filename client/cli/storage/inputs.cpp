#include "client/cli/storage/inputs.h"

#include <span>
#include <utility>

#include "client/cli/storage/local/local_source.h"
#include "client/cli/storage/names.h"
#include "client/cli/storage/s3/bucket_source.h"

namespace sluice::cli {

Inputs::Inputs(const FilterCommand& command)
    : command_(command),
      store_(command.store),
      local_(MakeLocalSource(command)),
      buckets_(MakeBucketSource(command, store_)),
      listing_(ListOnce()) {}

Source& Inputs::SourceOf(const std::filesystem::path& input) {
  return IsBucketUrl(input) ? *buckets_ : *local_;
}

void Inputs::Finish() {
  local_->Finish();
  buckets_->Finish();
}

Entries Inputs::ListOnce() {
  // With a list, the one input only says where its files lie.
  std::span inputs(command_.inputs.data(),
                   command_.files_from.empty() ? command_.inputs.size() : 0);
  return [this, inputs, listed = std::span(command_.listed),
          current = Entries()]() mutable -> std::optional<Entry> {
    for (;; inputs = inputs.subspan(1)) {
      if (std::optional<Entry> found = current ? current() : std::nullopt) return found;
      if (inputs.empty()) break;
      current = SourceOf(inputs.front()).List(inputs.front());
    }
    while (!listed.empty()) {
      if (IsBucketUrl(listed.front().path)) store_.Open(listed.front().path);
      const ListedFile& file = std::exchange(listed, listed.subspan(1)).front();
      Entry found{Entry::Kind::kNamed, file.path, file.relative};
      if (command_.patterns.Takes(found.path, found.relative)) return found;
    }
    return std::nullopt;
  };
}

Entries Inputs::OfAllShards() {
  return [this, next = listing_.Replay()] {
    using enum Entry::Kind;
    std::optional<Entry> found = next();
    if (!found || !IsTarName(found->path)) return found;
    const bool in_folder =
        found->kind == kFile || found->kind == kLinkToFile || found->kind == kObject;
    if (found->kind == kNamed || (in_folder && !IsHidden(found->path) && OpensTarsInFolders()))
      found->kind = kTar;
    return found;
  };
}

Entries Inputs::OfOwnShard() {
  return [this, next = OfAllShards()] {
    std::optional<Entry> found;
    // What cannot be listed may hold inputs of any shard.
    do {
      found = next();
    } while (found && found->kind != Entry::Kind::kUnreadableFolder &&
             !command_.shard.Takes(found->relative));
    return found;
  };
}

bool Inputs::LeavesAllToOtherShards() {
  const auto has_any = [](const Entries& next) {
    std::optional<Entry> found;
    while ((found = next()) && !HasResult(*found)) {
    }
    return found.has_value();
  };
  return command_.shard.count > 1 && !has_any(OfOwnShard()) && has_any(OfAllShards());
}

// Beside images, a tar is more often a backup than a shard, and release 0.1 passed over it.
bool Inputs::OpensTarsInFolders() {
  if (command_.tars) return true;
  std::call_once(looked_for_images_, [this] {
    const Entries next = listing_.Replay();
    for (std::optional<Entry> found; !has_images_ && (found = next());)
      has_images_ =
          HasImageExtension(found->path) && FormatOfName(found->path) != &InfoOf(Format::kNpy);
  });
  return !has_images_;
}

}  // namespace sluice::cli
