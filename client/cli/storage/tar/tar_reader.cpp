#include "client/cli/storage/tar/tar_reader.h"

#include <archive.h>

#include <format>
#include <utility>

#include "client/cli/storage/tar/gunzip_stream.h"

namespace sluice::cli {

TarReader::TarReader(std::unique_ptr<InputStream> stream)
    : stream_(Gunzipped(std::move(stream))), archive_(archive_read_new(), archive_read_free) {
  const auto read = [](archive* /*archive*/, void* self, const void** data) -> la_ssize_t {
    TarReader& reader = *static_cast<TarReader*>(self);
    try {
      const std::span<const std::byte> bytes = reader.stream_->Next();
      *data = bytes.data();
      return std::ssize(bytes);
    } catch (const std::exception&) {
      reader.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  archive_read_support_format_tar(archive_.get());
  // Otherwise all but the first of `cat a.tar b.tar` would be lost unseen.
  archive_read_set_format_option(archive_.get(), "tar", "read_concatenated_archives", "1");
  if (archive_read_open(archive_.get(), this, nullptr, read, nullptr) != ARCHIVE_OK) Fail();
}

std::optional<TarHeader> TarReader::Next() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  if (status == ARCHIVE_EOF && !failure_) return std::nullopt;
  // A name that is not ASCII gives a warning in the C locale, and keeps its bytes.
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) Fail();
  return TarHeader(entry);
}

void TarReader::Read(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const la_ssize_t count = archive_read_data(archive_.get(), bytes.data(), bytes.size());
    if (count <= 0) Fail();
    bytes = bytes.subspan(count);
  }
}

bool TarReader::has_end_mark() const {
  return archive_filter_bytes(archive_.get(), 0) > archive_read_header_position(archive_.get());
}

void TarReader::Fail() const {
  if (failure_) std::rethrow_exception(failure_);
  const char* cause = archive_error_string(archive_.get());
  throw FileError(FileFault::kUnreadable,
                  std::format("it is damaged, or is not a tar: {}",
                              cause != nullptr ? cause : "a member is cut short"));
}

}  // namespace sluice::cli
