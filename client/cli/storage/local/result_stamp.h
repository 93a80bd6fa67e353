#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "client/cli/files.h"
#include "sluice/bytes.h"
#include "sluice/recipe.h"

// What a later run needs to know of a result. It is kept in an extended attribute, so the output
// folder holds nothing but results. Files from release 0.1 have none, and some copies lose theirs.
namespace sluice::cli {

struct ResultStamp {
  std::uint32_t recipe = 0;    // Its RecipeDigest.
  std::uint32_t checksum = 0;  // The CRC-32 of its bytes.
  std::int64_t size = 0;
  std::int64_t modified = 0;  // In nanoseconds.
};

// Equal for recipes that differ only in spelling, in the names of their files, or in --impl. For
// a tar, the patterns of --members count too.
std::uint32_t RecipeDigest(Recipe recipe, std::span<const std::string> members = {});

// Writes and stamps a result. A file system without extended attributes gets no stamp.
void WriteStamped(AtomicFile& file, const Bytes& bytes, std::uint32_t recipe);
// The same for one that has all its bytes.
void Stamp(const AtomicFile& file, std::uint32_t recipe);
// The two steps, for one that is written in parts. `checksum` is that of its bytes so far.
[[nodiscard]] std::uint32_t WriteAndSum(AtomicFile& file, const Bytes& bytes,
                                        std::uint32_t checksum);
void SetStamp(const AtomicFile& file, std::uint32_t recipe, std::uint32_t checksum);

std::optional<ResultStamp> StampOf(const std::filesystem::path& path);

// Whether it has a stamp and still the same bytes. An edit in place leaves the stamp behind.
bool IsAsStamped(const std::filesystem::path& path);

// Whether results beside this new file can have stamps.
bool CanStamp(const AtomicFile& probe);

// Whether the file is a whole result in `format`, or in any format if that is null. One that is as
// its stamp describes it is not read beyond its first bytes.
bool IsWholeResult(const std::filesystem::path& path, const FormatInfo* format);
bool IsWholeTar(const std::filesystem::path& path);

}  // namespace sluice::cli
