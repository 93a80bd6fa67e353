#include "client/cli/files.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <format>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "client/cli/file_identity.h"
#include "client/cli/fs.h"
#include "client/cli/gzip.h"
#include "client/cli/interrupts.h"
#include "common/base/regular_file.h"
#include "common/formats/format_info.h"
#include "sluice/status.h"

namespace sluice::cli {
namespace {

constexpr std::string_view kPartialPrefix = ".sluice-";
constexpr std::string_view kPartialSuffix = ".part";
constexpr const char* kOwnDescriptors = "/proc/self/fd";

std::string LastError() { return std::generic_category().message(errno); }

// A hidden name for a file in progress. It is random, since clients on several hosts may share an
// output folder.
std::string PartialName() {
  thread_local std::mt19937_64 random = [] {
    std::random_device device;
    std::seed_seq seed{device(), device()};
    return std::mt19937_64(seed);
  }();
  return std::format("{}{:016x}{}", kPartialPrefix, random(), kPartialSuffix);
}

// Opens a file without a name in the folder of `path`. The descriptor is invalid where the system
// could not give it a name later.
Descriptor OpenUnnamed(const fs::path& path) {
  static const bool linkable = access(kOwnDescriptors, X_OK) == 0;
  const fs::path folder = path.parent_path() / ".";
  return Descriptor(linkable ? open(folder.c_str(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0666) : -1);
}

[[noreturn]] void FailToWrite(const fs::path& path) {
  const bool full = errno == ENOSPC || errno == EDQUOT;
  const std::string cause = LastError();
  throw FileError(full ? FileFault::kDiskFull : FileFault::kUnwritable,
                  std::format("cannot write {}: {}", path.string(), cause));
}

void WritePieces(int file, std::span<const Bytes::Piece> pieces, const fs::path& name) {
  std::vector<iovec> vectors;
  vectors.reserve(pieces.size());
  for (const Bytes::Piece piece : pieces) {
    vectors.push_back({const_cast<std::byte*>(piece.data()), piece.size()});
  }
  for (std::span<iovec> rest = vectors; !rest.empty();) {
    const ssize_t count = writev(file, rest.data(), std::min<ssize_t>(std::ssize(rest), IOV_MAX));
    if (count < 0) FailToWrite(name);
    auto written = static_cast<std::size_t>(count);
    for (; !rest.empty() && written >= rest.front().iov_len; rest = rest.subspan(1)) {
      written -= rest.front().iov_len;
    }
    if (written > 0) {
      rest.front() = {static_cast<std::byte*>(rest.front().iov_base) + written,
                      rest.front().iov_len - written};
    }
  }
}

}  // namespace

Buffer OnHeap(std::size_t size) {
  const auto memory = std::make_shared_for_overwrite<std::byte[]>(size);
  return {{memory.get(), size}, memory};
}

void CheckFileSize(std::uint64_t size, std::uint64_t max_bytes) {
  if (size <= max_bytes) return;
  throw Error(
      Reason::kTooLarge,
      std::format("its {} bytes are past the server's limit of {} (--max-image-mib, --file-mib)",
                  size, max_bytes));
}

Bytes ReadFile(const fs::path& path, std::uint64_t max_bytes, const Allocator& allocate) {
  Bytes whole;
  const auto within_limit = [&](std::size_t size) {
    CheckFileSize(size, max_bytes);
    const Buffer buffer = allocate(size);
    whole = buffer.bytes();
    return buffer.data();
  };
  try {
    const std::span<std::byte> filled = ReadRegularFile(path, within_limit);
    return {{filled}, whole.owner()};
  } catch (const UnreadableFile& error) {
    throw FileError(FileFault::kUnreadable, error.what());
  }
}

bool HasSameBytes(const fs::path& path, const Bytes& bytes) {
  std::error_code none;
  return fs::file_size(path, none) == bytes.size() &&
         ReadFile(path, bytes.size()).ToVector() == bytes.ToVector();
}

Bytes ReadStandardInput(std::uint64_t max_bytes) {
  const auto check_size = [&](std::uint64_t size) {
    if (size <= max_bytes) return;
    throw Error(Reason::kTooLarge,
                std::format("- is past the server's limit of {} bytes (--file-mib)", max_bytes));
  };
  if (struct stat status{}; fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode)) {
    check_size(std::max<off_t>(status.st_size - lseek(STDIN_FILENO, 0, SEEK_CUR), 0));
  }
  std::vector<std::byte> bytes;
  std::vector<std::byte> block(std::size_t{1} << 16);
  while (!Interrupted()) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, kInterruptPeriod.count()) <= 0) continue;
    const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
    if (count < 0) throw FileError(FileFault::kUnreadable, "cannot read -: " + LastError());
    if (count == 0) return Bytes(std::move(bytes));
    check_size(bytes.size() + count);
    bytes.insert(bytes.end(), block.begin(), block.begin() + count);
  }
  throw Error(Reason::kUnavailable, "interrupted");
}

void WriteStandardOutput(const Bytes& bytes) {
  WritePieces(STDOUT_FILENO, bytes.pieces(), "the standard output");
}

std::optional<std::string> StartOfFile(const fs::path& path) {
  std::string start(4096, '\0');
  const ssize_t count = read(OpenForReading(path).get(), start.data(), start.size());
  if (count < 0) return std::nullopt;
  start.resize(count);
  return start;
}

const FormatInfo* FormatOfFile(const fs::path& path) {
  return FormatOfStart(StartOfFile(path).value_or(""));
}

const FormatInfo* FormatOfStart(std::string_view start) {
  if (!IsGzip(start)) return FormatOfContent(std::as_bytes(std::span(start)));
  const std::string inner = GunzipStart(start, kSignatureBytes);
  const FormatInfo* format = FormatOfContent(std::as_bytes(std::span(inner)));
  return format == &InfoOf(Format::kFits) && !IsGzip(inner) ? format : nullptr;
}

// EINVAL means that the file system has no way to sync.
bool SyncDescriptor(int file) { return fsync(file) == 0 || errno == EINVAL; }

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), file_(OpenUnnamed(path_)) {
  if (file_.valid()) return;
  partial_ = path_.parent_path() / PartialName();
  file_ = Descriptor(open(partial_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_.valid()) FailToWrite(path_);
}

AtomicFile::~AtomicFile() {
  if (!partial_.empty()) unlink(partial_.c_str());
}

bool AtomicFile::IsPartial(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with(kPartialPrefix) && name.ends_with(kPartialSuffix);
}

void AtomicFile::Write(std::span<const Bytes::Piece> pieces) {
  WritePieces(file_.get(), pieces, path_);
}

void AtomicFile::WriteAt(std::uint64_t offset, std::span<const std::byte> bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pwrite(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)));
    if (count < 0) FailToWrite(path_);
    done += count;
  }
}

std::size_t AtomicFile::ReadAt(std::uint64_t offset, std::span<std::byte> bytes) const {
  std::size_t done = 0;
  for (ssize_t count = 1; count > 0 && done < bytes.size(); done += count) {
    count = TEMP_FAILURE_RETRY(
        pread(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done)));
    if (count < 0) FailToWrite(path_);
  }
  return done;
}

void AtomicFile::Commit() {
  Sync();
  PutInPlace();
  const Descriptor folder = OpenForReading(FolderAbove(path_));
  if (folder.valid() && !SyncDescriptor(folder.get())) FailToWrite(path_);
}

void AtomicFile::Sync() {
  if (!SyncDescriptor(file_.get())) FailToWrite(path_);
}

void AtomicFile::PutInPlace() {
  if (partial_.empty()) {
    if (LinkAs(path_)) return;
    // Only a rename can replace a file.
    partial_ = path_.parent_path() / PartialName();
    if (!LinkAs(partial_)) FailToWrite(path_);
  }
  if (!file_.Close() || rename(partial_.c_str(), path_.c_str()) != 0) FailToWrite(path_);
  partial_.clear();
}

fs::path AtomicFile::handle() const { return std::format("{}/{}", kOwnDescriptors, file_.get()); }

bool AtomicFile::LinkAs(const fs::path& path) const {
  return linkat(AT_FDCWD, handle().c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

std::unique_ptr<AtomicFile> TemporaryFile() {
  const char* folder = std::getenv("TMPDIR");
  return std::make_unique<AtomicFile>(
      fs::path(folder != nullptr && *folder != '\0' ? folder : "/tmp") / "sluice");
}

}  // namespace sluice::cli
