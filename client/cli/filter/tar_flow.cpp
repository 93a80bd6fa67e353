#include "client/cli/filter/tar_flow.h"

#include <algorithm>
#include <format>
#include <utility>

#include "client/cli/filter/members.h"

namespace sluice::cli {
namespace {

// A larger member is copied in parts.
constexpr std::uint64_t kCopiedPartBytes = 4 << 20;

Outcome RunStopped() {
  return {.report = {.status = {Reason::kUnavailable, "the run stopped before its end"}}};
}

}  // namespace

TarFlow::TarFlow(const FilterCommand& command, Inputs& inputs, Sinks& sinks, Chooser& chooser,
                 WarningLog& warnings, Listener listener)
    : command_(command),
      outputs_(command.outputs()),
      inputs_(inputs),
      sinks_(sinks),
      chooser_(chooser),
      warnings_(warnings),
      listener_(std::move(listener)),
      matched_(command.members.size()) {
  for (int index = 0; index < std::ssize(outputs_); ++index) {
    const Output& output = *outputs_[index];
    packs_.push_back(output.target == Target::kTar ? Begin(index, {{}, output.output}) : nullptr);
  }
}

std::shared_ptr<OrderedTar> TarFlow::Begin(int index, Route route) {
  return std::make_shared<OrderedTar>(sinks_[index], std::move(route), listener_.failed,
                                      [this] { return chooser_.stopped(); });
}

void TarFlow::Place(Work& image) {
  for (WorkItem& item : image.items) {
    item.tar = packs_[item.index];
    if (item.tar == nullptr) continue;
    if (item.tar->has_failed()) chooser_.Stop();
    const std::string name =
        item.output.native().substr(item.tar->route().output.native().size() + 1);
    Claim(*item.tar, /*tar=*/item.input, image.input, name);
    item.place = item.tar->Reserve(TarHeader(name));
  }
}

void TarFlow::Unpack(const Work& tar, std::uint64_t max_bytes, const Allocator& allocate) {
  unpacked_ = true;
  Tars results;
  for (const WorkItem& item : tar.items) {
    results.push_back(packs_[item.index] != nullptr ? packs_[item.index]
                                                    : Begin(item.index, {item.input, item.output}));
    for (const std::string& warning : item.warnings) warnings_.Add(item.input, warning);
  }
  std::optional<Outcome> failure;
  MemberBatches batches(listener_.loaded);
  try {
    UnpackInto(results, tar, max_bytes, allocate, batches);
    if (chooser_.stopped()) failure = RunStopped();
  } catch (const std::exception&) {
    failure = {.input = tar.input.path};
    failure->FailWithCurrentException();
  }
  batches.Finish();
  for (const std::shared_ptr<OrderedTar>& result : results) {
    const bool packs = std::ranges::count(packs_, result) > 0;
    if (failure) result->Abandon(*failure);
    if (!packs) result->Close();
    if (packs && result->has_failed()) chooser_.Stop();
  }
}

void TarFlow::UnpackInto(const Tars& results, const Work& tar, std::uint64_t max_bytes,
                         const Allocator& allocate, MemberBatches& batches) {
  const std::filesystem::path& path = tar.input.path;
  TarReader reader(inputs_.SourceOf(path).Open(path));
  while (!chooser_.stopped() && !std::ranges::all_of(results, &OrderedTar::has_failed)) {
    const std::optional<TarHeader> header = reader.Next();
    if (!header) {
      if (!reader.has_end_mark())
        warnings_.Add(path, "a tar may be cut short: it lacks the empty blocks that end one");
      return;
    }
    batches.Expect(header->size());
    if (!header->is_file() || !IsFilteredMember(command_, header->name())) {
      CopyMember(results, tar, *header, reader);
      continue;
    }
    NoteMatches(header->name());
    const Clock::time_point start = Clock::now();
    Loaded loaded;
    try {
      CheckFileSize(header->size(), max_bytes);
    } catch (const Error&) {
      loaded.failure = std::current_exception();
    }
    if (!loaded.failure) {
      const Buffer buffer = allocate(header->size());
      reader.Read(buffer.data());
      loaded.bytes = buffer.bytes();
    }
    loaded.time = Clock::now() - start;
    if (Work member = PlaceMember(results, tar, *header); !member.items.empty())
      batches.Add(std::move(member), std::move(loaded));
  }
}

Work TarFlow::PlaceMember(const Tars& results, const Work& tar, const TarHeader& header) {
  Work member{.input = MemberEntry(tar.input, header.name()), .member = true};
  for (std::size_t i = 0; i < results.size(); ++i) {
    const int index = tar.items[i].index;
    const std::string name = ResultMemberName(member.input, outputs_[index]->recipe);
    if (!Claim(*results[i], tar.input.path, member.input, name)) continue;
    TarHeader own(header.entry());
    own.set_name(name);
    const Route route{member.input.path, results[i]->route().output.native() + '/' + name};
    member.items.push_back({route, index, {}, results[i], results[i]->Reserve(std::move(own))});
  }
  return member;
}

void TarFlow::CopyMember(const Tars& results, const Work& tar, const TarHeader& header,
                         TarReader& reader) {
  std::uint64_t rest = header.is_file() ? header.size() : 0;
  const auto next_part = [&] {
    std::vector<std::byte> part(std::min(rest, kCopiedPartBytes));
    reader.Read(part);
    rest -= part.size();
    return part;
  };
  const Entry member = MemberEntry(tar.input, header.name());
  std::vector<std::byte> part = next_part();
  WarnIfPicture(member, part);
  Tars taking;
  for (std::size_t i = 0; i < results.size(); ++i) {
    TarHeader own = CopiedHeader(command_, tar.input, header, outputs_[tar.items[i].index]->recipe);
    const bool is_folder = !header.is_file() && header.target().empty();
    if (is_folder || Claim(*results[i], tar.input.path, member, own.name()))
      taking.emplace_back(results[i])->Copy(std::move(own), part);
  }
  while (rest > 0 && !chooser_.stopped()) {
    part = next_part();
    for (const std::shared_ptr<OrderedTar>& result : taking) result->Copy(std::nullopt, part);
  }
}

void TarFlow::NoteMatches(const std::string& name) {
  for (std::size_t i = 0; i < matched_.size(); ++i) {
    if (!matched_[i] && MatchesMember(command_.members[i], name)) matched_[i] = true;
  }
}

// With --members, the user has said what is to be filtered.
void TarFlow::WarnIfPicture(const Entry& member, std::span<const std::byte> start) {
  if (!command_.members.empty() || IsHidden(member.path) || start.empty()) return;
  const FormatInfo* format = FormatOfContent(start);
  const std::optional<std::string> foreign = ForeignKindOf(member.path);
  if (!foreign && (format == nullptr || format == &InfoOf(Format::kNpy))) return;
  warnings_.Add(member.path, Omission{"copied pictures in a tar without filtering them",
                                      "--members chooses which to filter",
                                      foreign ? *foreign : std::string(format->title)});
}

bool TarFlow::Claim(OrderedTar& result, const std::string& tar, const Entry& member,
                    const std::string& name) const {
  try {
    if (!result.Claim(name, tar, member.relative)) {
      warnings_.Add(
          member.path,
          std::format("two members of a tar have one name: unpacking {} would keep only the last",
                      result.route().output.native()));
    }
    return true;
  } catch (const FileError&) {
    Outcome outcome{.input = member.path, .result = result.route().output};
    outcome.FailWithCurrentException();
    listener_.failed(outcome);
    return false;
  }
}

void TarFlow::AbandonPacks(const Outcome& cause) {
  for (const std::shared_ptr<OrderedTar>& pack : packs_) {
    if (pack != nullptr) pack->Abandon(cause);
  }
}

void TarFlow::Close() {
  for (std::size_t i = 0; i < matched_.size(); ++i) {
    if (unpacked_ && !matched_[i] && !chooser_.stopped())
      warnings_.Add("--members " + command_.members[i], "a pattern chose no member");
  }
  for (const std::shared_ptr<OrderedTar>& pack : packs_) {
    if (pack == nullptr) continue;
    if (chooser_.stopped()) pack->Abandon(RunStopped());
    pack->Close();
  }
}

}  // namespace sluice::cli
