#include "client/cli/filter/members.h"

#include <algorithm>

namespace sluice::cli {

bool MatchesMember(const std::string& pattern, const std::filesystem::path& name) {
  return MatchesPattern(pattern, name, name.lexically_normal());
}

bool IsFilteredMember(const FilterCommand& command, const std::string& name) {
  const std::filesystem::path path = name;
  // In a shard, an array is a label or an embedding more often than a picture.
  if (command.members.empty())
    return HasImageExtension(path) && FormatOfName(path) != &InfoOf(Format::kNpy);
  return !IsHidden(path) && std::ranges::any_of(command.members, [&](const std::string& pattern) {
    return MatchesMember(pattern, path);
  });
}

std::string ResultMemberName(const Entry& member, const Recipe& recipe) {
  return ResultNameOf(member, recipe, /*suffix=*/"");
}

Entry MemberEntry(const Entry& tar, const std::string& name) {
  return {Entry::Kind::kNamed, tar.path.native() + '/' + name, name};
}

TarHeader CopiedHeader(const FilterCommand& command, const Entry& tar, const TarHeader& header,
                       const Recipe& recipe) {
  TarHeader copy(header.entry());
  if (const std::string target = header.target();
      !target.empty() && IsFilteredMember(command, target)) {
    copy.set_target(ResultMemberName(MemberEntry(tar, target), recipe));
    if (IsFilteredMember(command, header.name()))
      copy.set_name(ResultMemberName(MemberEntry(tar, header.name()), recipe));
  }
  return copy;
}

}  // namespace sluice::cli
