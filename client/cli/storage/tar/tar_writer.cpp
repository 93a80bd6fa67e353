#include "client/cli/storage/tar/tar_writer.h"

#include <archive.h>

#include <format>
#include <utility>

namespace sluice::cli {
namespace {

// Headers and small members are written together.
constexpr std::size_t kGatheredBytes = 256 << 10;

}  // namespace

TarWriter::TarWriter(std::unique_ptr<OutputStream> stream, bool gzipped)
    : stream_(std::move(stream)), archive_(archive_write_new(), archive_write_free) {
  const auto write = [](archive* /*archive*/, void* self, const void* data,
                        std::size_t size) -> la_ssize_t {
    TarWriter& writer = *static_cast<TarWriter*>(self);
    try {
      if (writer.failure_ || writer.dropped_) return ARCHIVE_FATAL;
      writer.Gather({static_cast<const std::byte*>(data), size});
      return static_cast<la_ssize_t>(size);
    } catch (const std::exception&) {
      writer.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  archive_write_set_format_gnutar(archive_.get());
  if (gzipped) {
    archive_write_add_filter_gzip(archive_.get());
    // Pictures are compressed already.
    archive_write_set_filter_option(archive_.get(), "gzip", "compression-level", "1");
  }
  archive_write_set_bytes_per_block(archive_.get(), 0);
  Check(archive_write_open(archive_.get(), this, nullptr, write, nullptr) == ARCHIVE_OK);
}

// Freeing an archive would pad its last member and end it.
TarWriter::~TarWriter() { dropped_ = true; }

void TarWriter::Begin(const TarHeader& header) {
  Check(archive_write_header(archive_.get(), header.entry()) >= ARCHIVE_WARN);
}

void TarWriter::Write(std::span<const std::byte> bytes) {
  Check(bytes.empty() ||
        archive_write_data(archive_.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
}

void TarWriter::Commit(Outcome& outcome) {
  Check(archive_write_close(archive_.get()) == ARCHIVE_OK);
  stream_->Write(gathered_);
  stream_->Commit(outcome);
}

void TarWriter::Gather(std::span<const std::byte> bytes) {
  if (gathered_.size() + bytes.size() > kGatheredBytes) {
    stream_->Write(gathered_);
    gathered_.clear();
  }
  if (bytes.size() > kGatheredBytes) return stream_->Write(bytes);
  gathered_.insert(gathered_.end(), bytes.begin(), bytes.end());
}

void TarWriter::Check(bool ok) const {
  if (failure_) std::rethrow_exception(failure_);
  if (ok) return;
  const char* cause = archive_error_string(archive_.get());
  throw FileError(
      FileFault::kUnwritable,
      std::format("cannot write a member: {}", cause != nullptr ? cause : "its size is wrong"));
}

}  // namespace sluice::cli
