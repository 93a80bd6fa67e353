#include "common/base/regular_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

namespace sluice {

Descriptor OpenForReading(const std::filesystem::path& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

std::span<std::byte> ReadRegularFile(
    const std::filesystem::path& path,
    const std::function<std::span<std::byte>(std::size_t)>& allocate) {
  const auto last_error = [] { return std::generic_category().message(errno); };
  const Descriptor file = OpenForReading(path);
  struct stat status{};
  if (!file.valid() || fstat(file.get(), &status) != 0) throw UnreadableFile(last_error());
  if (!S_ISREG(status.st_mode)) throw UnreadableFile("not a regular file");
  const auto size = static_cast<std::size_t>(status.st_size);

  const std::span<std::byte> buffer = allocate(size);
  std::size_t filled = 0;
  while (filled < size) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(file.get(), buffer.data() + filled, size - filled));
    if (count < 0) throw UnreadableFile(last_error());
    if (count == 0) break;
    filled += count;
  }
  return buffer.first(filled);
}

}  // namespace sluice
