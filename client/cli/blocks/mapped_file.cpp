#include "client/cli/blocks/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include "client/cli/file_error.h"
#include "common/base/regular_file.h"

namespace sluice::cli {

MappedFile::MappedFile(const std::filesystem::path& path) {
  const Descriptor file = OpenForReading(path);
  struct stat status{};
  void* memory = MAP_FAILED;
  if (file.valid() && fstat(file.get(), &status) == 0)
    memory = mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) {
    throw FileError(FileFault::kUnreadable,
                    UnreadableFile(std::generic_category().message(errno)).what());
  }
  bytes_ = {static_cast<std::byte*>(memory), static_cast<std::size_t>(status.st_size)};
}

MappedFile::~MappedFile() { munmap(bytes_.data(), bytes_.size()); }

void MappedFile::DropPages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

}  // namespace sluice::cli
