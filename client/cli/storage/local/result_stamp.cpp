#include "client/cli/storage/local/result_stamp.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <format>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/blocks/mapped_file.h"
#include "client/cli/fs.h"
#include "client/cli/gzip.h"
#include "client/cli/storage/names.h"
#include "codecs/outline.h"
#include "common/base/text.h"
#include "common/filters/step_text.h"
#include "common/formats/typed_samples.h"
#include "proto/convert.h"

namespace sluice::cli {
namespace {

// With so short a name and value, the attribute fits in ext4's inode and takes no block.
constexpr const char* kStampAttribute = "user.sluice";
constexpr std::size_t kSliceBytes = 512 << 10;

std::int64_t ModifiedAt(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

std::uint32_t ChecksumOf(std::string_view bytes) {
  return libdeflate_crc32(0, bytes.data(), bytes.size());
}

// A file that differs from its stamp was either damaged or edited. Only damage leaves zeros.
bool WasZeroed(std::string_view file, const ResultStamp& stamp) {
  return std::ssize(file) == stamp.size &&
         file.find(std::string(16, '\0')) != std::string_view::npos &&
         ChecksumOf(file) != stamp.checksum;
}

}  // namespace

std::uint32_t RecipeDigest(Recipe recipe, std::span<const std::string> members) {
  for (Step& step : recipe.steps) {
    const StepText parts = SplitStep(step.text);
    step.text = parts.name;
    for (const auto& [key, value] : parts.values) {
      if (key == "file" || std::ranges::count(step.references, key, &Reference::key) > 0) continue;
      step.text += std::format(",{}={}", key, value);
    }
    for (const auto& [key, file] : std::exchange(step.references, {})) {
      step.text += std::format(",{}={:x} {:x}", key, file->size(), ChecksumOf(*file));
    }
  }
  Options& options = recipe.options;
  options.implementation.clear();
  // Only i32, u32 and f64 results show the further digits, and the others' stamps predate them.
  if (options.output_type ? !IsWide(*options.output_type) : !options.keep_type)
    options.exact_nodata.reset();
  return ChecksumOf(wire::ToProto(recipe).SerializeAsString() + Join(members, "\n"));
}

// A slice at a time, so that it comes from memory once for both its checksum and its write.
std::uint32_t WriteAndSum(AtomicFile& file, const Bytes& bytes, std::uint32_t checksum) {
  std::vector<Bytes::Piece> slice;
  std::size_t held = 0;
  for (Bytes::Piece rest : bytes.pieces()) {
    while (!rest.empty()) {
      const Bytes::Piece part =
          slice.emplace_back(rest.first(std::min(rest.size(), kSliceBytes - held)));
      checksum = libdeflate_crc32(checksum, part.data(), part.size());
      rest = rest.subspan(part.size());
      held = (held + part.size()) % kSliceBytes;
      if (held == 0) file.Write(std::exchange(slice, {}));
    }
  }
  file.Write(slice);
  return checksum;
}

void SetStamp(const AtomicFile& file, std::uint32_t recipe, std::uint32_t checksum) {
  struct stat status{};
  fstat(file.descriptor(), &status);
  const std::string stamp =
      std::format("{:x} {:x} {:x} {:x}", recipe, checksum, status.st_size, ModifiedAt(status));
  fsetxattr(file.descriptor(), kStampAttribute, stamp.data(), stamp.size(), 0);
}

void WriteStamped(AtomicFile& file, const Bytes& bytes, std::uint32_t recipe) {
  SetStamp(file, recipe, WriteAndSum(file, bytes, 0));
}

void Stamp(const AtomicFile& file, std::uint32_t recipe) {
  std::vector<std::byte> slice(kSliceBytes);
  std::uint32_t checksum = 0;
  for (std::uint64_t done = 0, count = 1; count > 0; done += count) {
    count = file.ReadAt(done, slice);
    checksum = libdeflate_crc32(checksum, slice.data(), count);
  }
  SetStamp(file, recipe, checksum);
}

std::optional<ResultStamp> StampOf(const fs::path& path) {
  std::array<char, 128> value{};
  if (getxattr(path.c_str(), kStampAttribute, value.data(), value.size() - 1) < 0) {
    return std::nullopt;
  }
  ResultStamp stamp;
  std::istringstream text(value.data());
  text >> std::hex >> stamp.recipe >> stamp.checksum >> stamp.size >> stamp.modified;
  return text ? std::optional(stamp) : std::nullopt;
}

bool IsAsStamped(const fs::path& path) {
  const std::optional<ResultStamp> stamp = StampOf(path);
  struct stat status{};
  if (!stamp || stat(path.c_str(), &status) != 0 || stamp->size != status.st_size) return false;
  if (stamp->modified == ModifiedAt(status)) return true;
  const MappedFile file(path);
  return libdeflate_crc32(0, file.bytes().data(), file.bytes().size()) == stamp->checksum;
}

bool CanStamp(const AtomicFile& probe) {
  return fsetxattr(probe.descriptor(), kStampAttribute, "0", 1, 0) == 0;
}

bool IsWholeResult(const fs::path& path, const FormatInfo* format) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || status.st_size == 0) return false;
  const bool raw = format == &InfoOf(Format::kRaw);
  if (!raw && format != nullptr && FormatOfFile(path) != format) return false;
  const std::optional<ResultStamp> stamp = StampOf(path);
  if (stamp && stamp->size == status.st_size && stamp->modified == ModifiedAt(status)) return true;

  void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return false;
  const absl::Cleanup unmap = [&] { munmap(start, status.st_size); };
  const std::string_view bytes(static_cast<const char*>(start), status.st_size);
  if (stamp && WasZeroed(bytes, *stamp)) return false;
  // Bare pixels have no structure to check.
  if (raw) {
    return stamp ? stamp->size == status.st_size
                 : bytes.find_first_not_of('\0') != std::string_view::npos;
  }
  return codecs::OutlineOf(bytes).whole;
}

bool IsWholeTar(const fs::path& path) {
  if (IsAsStamped(path)) return true;
  // One that differs from its stamp may have been edited, so only its structure can tell.
  const MappedFile file(path);
  const std::string_view bytes = AsText(file.bytes());
  const std::optional<ResultStamp> stamp = StampOf(path);
  if (IsGzippedTarName(path)) return IsGzip(bytes) && (!stamp || std::ssize(bytes) > stamp->size);
  // The first header's magic, and the two empty blocks that end an archive.
  constexpr std::size_t kBlock = 512;
  return bytes.size() > 2 * kBlock && bytes.size() % kBlock == 0 &&
         bytes.substr(257, 5) == "ustar" &&
         bytes.find_last_not_of('\0') < bytes.size() - 2 * kBlock;
}

}  // namespace sluice::cli
