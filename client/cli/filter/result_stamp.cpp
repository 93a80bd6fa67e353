#include "client/cli/filter/result_stamp.h"

#include <absl/cleanup/cleanup.h>
#include <absl/crc/crc32c.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <format>
#include <sstream>
#include <string>

#include "client/cli/outline.h"
#include "common/filters/step_text.h"
#include "proto/convert.h"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

// With so short a name and value, the attribute fits in ext4's inode and takes no block.
constexpr const char* kStampAttribute = "user.sluice";

std::int64_t ModifiedAt(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

std::uint32_t ChecksumOf(const Bytes& bytes) {
  absl::crc32c_t checksum{0};
  for (const Bytes::Piece piece : bytes.pieces()) {
    checksum =
        absl::ExtendCrc32c(checksum, {reinterpret_cast<const char*>(piece.data()), piece.size()});
  }
  return static_cast<std::uint32_t>(checksum);
}

// A file that differs from its stamp was either damaged or edited. Only damage leaves zeros.
bool WasZeroed(std::string_view file, const ResultStamp& stamp) {
  return std::ssize(file) == stamp.size &&
         file.find(std::string(16, '\0')) != std::string_view::npos &&
         static_cast<std::uint32_t>(absl::ComputeCrc32c(file)) != stamp.checksum;
}

}  // namespace

std::uint32_t RecipeDigest(Recipe recipe) {
  for (Step& step : recipe.steps) {
    const StepText parts = SplitStep(step.text);
    step.text = parts.name;
    for (const auto& [key, value] : parts.values) {
      if (key != "file") step.text += std::format(",{}={}", key, value);
    }
  }
  recipe.options.implementation.clear();
  return static_cast<std::uint32_t>(absl::ComputeCrc32c(wire::ToProto(recipe).SerializeAsString()));
}

void WriteStamped(AtomicFile& file, const Bytes& bytes, std::uint32_t recipe) {
  file.Write(bytes.pieces());
  struct stat status{};
  fstat(file.descriptor(), &status);
  const std::string stamp = std::format("{:x} {:x} {:x} {:x}", recipe, ChecksumOf(bytes),
                                        bytes.size(), ModifiedAt(status));
  fsetxattr(file.descriptor(), kStampAttribute, stamp.data(), stamp.size(), 0);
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
  return stamp->modified == ModifiedAt(status) ||
         ChecksumOf(ReadFile(path, status.st_size)) == stamp->checksum;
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
  return OutlineOf(bytes).whole;
}

}  // namespace sluice::cli
