#include "client/cli/storage/local/local_source.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

#include "client/cli/fs.h"
#include "client/cli/storage/local/walk.h"
#include "common/base/regular_file.h"

namespace sluice::cli {
namespace {

class FileStream final : public InputStream {
 public:
  explicit FileStream(const fs::path& path) : file_(OpenForReading(path)) {
    struct stat status{};
    if (!file_.valid() || fstat(file_.get(), &status) != 0)
      Fail(std::generic_category().message(errno));
    if (!S_ISREG(status.st_mode)) Fail("not a regular file");
    // This much stays in a core's cache until it is used.
    constexpr off_t kMostBytes = 256 << 10;
    buffer_.resize(std::min(kMostBytes, status.st_size + 1));
    posix_fadvise(file_.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
  }

  std::span<const std::byte> Next() override {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file_.get(), buffer_.data(), buffer_.size()));
    if (count < 0) Fail(std::generic_category().message(errno));
    return std::span(buffer_).first(count);
  }

 private:
  [[noreturn]] static void Fail(const std::string& cause) {
    throw FileError(FileFault::kUnreadable, "cannot read it: " + cause);
  }

  Descriptor file_;
  std::vector<std::byte> buffer_;
};

class LocalSource final : public Source {
 public:
  explicit LocalSource(const FilterCommand& command) : command_(command) {}

  Entries List(const fs::path& input) override {
    // WebDataset wants the files of a sample next to each other.
    return [walk = std::make_shared<Walk>(std::vector{input}, command_.output_paths(),
                                          command_.patterns, /*sorted=*/command_.packs())] {
      return walk->Next();
    };
  }

  void Read(const Entry& input, std::uint64_t max_bytes, const Allocator& allocate,
            Receiver receiver) override {
    Loaded loaded;
    const Clock::time_point start = Clock::now();
    try {
      loaded.bytes = command_.piped ? *command_.piped : ReadFile(input.path, max_bytes, allocate);
    } catch (const std::exception&) {
      loaded.failure = std::current_exception();
    }
    loaded.time = Clock::now() - start;
    receiver(std::move(loaded));
  }

  void Finish() override {}

  std::unique_ptr<InputStream> Open(const fs::path& input) override {
    return std::make_unique<FileStream>(input);
  }

  bool HasSideCar(const fs::path& path) override { return access(path.c_str(), F_OK) == 0; }

 private:
  const FilterCommand& command_;
};

}  // namespace

std::unique_ptr<Source> MakeLocalSource(const FilterCommand& command) {
  return std::make_unique<LocalSource>(command);
}

}  // namespace sluice::cli
