#pragma once

#include <filesystem>
#include <string>

#include "client/cli/filter/settings.h"
#include "client/cli/storage/tar/tar_header.h"

// What a run makes of the members of a tar.
namespace sluice::cli {

bool MatchesMember(const std::string& pattern, const std::filesystem::path& name);

// Whether a regular file of this name is filtered. Any other member is copied.
bool IsFilteredMember(const FilterCommand& command, const std::string& name);

// A filtered member's name among the results. It takes no suffix, as WebDataset joins the members
// of a sample by all that comes before the first dot.
std::string ResultMemberName(const Entry& member, const Recipe& recipe);

// A member as an input: `shard.tar/0001.jpg`. That path is only ever shown.
Entry MemberEntry(const Entry& tar, const std::string& name);

// The header of a member that is copied. A link to one that is filtered follows its new name.
TarHeader CopiedHeader(const FilterCommand& command, const Entry& tar, const TarHeader& header,
                       const Recipe& recipe);

}  // namespace sluice::cli
