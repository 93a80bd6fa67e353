#include "client/cli/blocks/disk_store.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <format>

#include "common/base/arithmetic.h"

namespace sluice::cli {

void DiskStore::Write(std::uint64_t offset, std::span<const std::byte> bytes) {
  file_->WriteAt(offset, bytes);
  // The disk works meanwhile, so that the sync at the end has little left to wait for.
  constexpr std::uint64_t kBytesBetweenFlushes = 256 << 20;
  const std::uint64_t before = written_.fetch_add(bytes.size());
  if (lasts_ && before % kBytesBetweenFlushes + bytes.size() >= kBytesBetweenFlushes)
    sync_file_range(file_->descriptor(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void DiskStore::Read(std::uint64_t offset, std::span<std::byte> bytes) {
  std::ranges::fill(bytes.subspan(file_->ReadAt(offset, bytes)), std::byte{0});
}

std::unique_ptr<codecs::FileStore> DiskStore::Temporary() {
  return std::make_unique<DiskStore>(std::make_unique<AtomicFile>(file_->path()), /*lasts=*/false);
}

std::optional<std::string> DiskStore::CheckRoom(const codecs::PieceWriter& writer) const {
  struct statvfs disk{};
  // Some file systems do not count their room.
  if (fstatvfs(file_->descriptor(), &disk) != 0 || disk.f_blocks == 0) return std::nullopt;
  const std::uint64_t free = disk.f_bavail * disk.f_frsize;
  const auto shortage = [&](std::string_view verb, std::uint64_t bytes) {
    return std::format("writing {} {} {} MiB, and its disk has {} MiB free", file_->path().string(),
                       verb, DivideUp(bytes, std::uint64_t{1} << 20), free >> 20);
  };
  if (writer.least_bytes() > free)
    throw FileError(FileFault::kUnwritable, shortage("takes", writer.least_bytes()));
  if (writer.most_bytes() <= free) return std::nullopt;
  return shortage("may take up to", writer.most_bytes());
}

}  // namespace sluice::cli
