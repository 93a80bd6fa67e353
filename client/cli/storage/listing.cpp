#include "client/cli/storage/listing.h"

#include <cstring>
#include <span>
#include <string_view>
#include <utility>

namespace sluice::cli {
namespace {

constexpr std::size_t kListingPageBytes = 32 << 10;
constexpr std::size_t kPagesInMemory = 32;

// The texts of an entry follow it.
struct PackedEntry {
  std::int64_t size;
  std::uint32_t kind;
  std::uint32_t path_bytes;
  std::uint32_t relative_bytes;
  std::uint32_t error_bytes;
};

void PackEntry(const Entry& entry, std::string& page) {
  const auto length = [](const std::string& text) {
    return static_cast<std::uint32_t>(text.size());
  };
  const PackedEntry packed{entry.size ? static_cast<std::int64_t>(*entry.size) : -1,
                           static_cast<std::uint32_t>(entry.kind), length(entry.path),
                           length(entry.relative), length(entry.error)};
  page.append(reinterpret_cast<const char*>(&packed), sizeof packed);
  page.append(entry.path.native()).append(entry.relative.native()).append(entry.error);
}

Entry UnpackEntry(std::string_view page, std::size_t& offset) {
  const auto take = [&](std::size_t size) {
    return page.substr(std::exchange(offset, offset + size), size);
  };
  PackedEntry packed{};
  std::memcpy(&packed, take(sizeof packed).data(), sizeof packed);
  Entry entry{static_cast<Entry::Kind>(packed.kind), take(packed.path_bytes),
              take(packed.relative_bytes), std::string(take(packed.error_bytes))};
  if (packed.size >= 0) entry.size = packed.size;
  return entry;
}

}  // namespace

Entries Listing::Replay() {
  return [this, page = std::string(), index = std::size_t{0},
          offset = std::size_t{0}]() mutable -> std::optional<Entry> {
    if (offset == page.size()) {
      page = PageAt(index++);
      offset = 0;
    }
    if (page.empty()) return std::nullopt;
    return UnpackEntry(page, offset);
  };
}

std::string Listing::PageAt(std::size_t index) {
  const std::scoped_lock lock(mutex_);
  while (index >= pages_.size() && first_) AddPage();
  if (index >= pages_.size()) return {};
  const Page& page = pages_[index];
  if (page.size == 0) return page.bytes;
  std::string bytes(page.size, '\0');
  if (file_->ReadAt(page.offset, std::as_writable_bytes(std::span(bytes))) != bytes.size())
    throw Error(Reason::kInternal, "the temporary file of the inputs' names is cut short");
  return bytes;
}

void Listing::AddPage() {
  std::string bytes;
  while (first_ && bytes.size() < kListingPageBytes) {
    if (const std::optional<Entry> entry = first_()) {
      PackEntry(*entry, bytes);
    } else {
      first_ = nullptr;
    }
  }
  if (bytes.empty()) return;
  try {
    if (pages_.size() >= kPagesInMemory) {
      if (file_ == nullptr) file_ = TemporaryFile();
      file_->WriteAt(file_bytes_, std::as_bytes(std::span(bytes)));
      pages_.push_back({.offset = file_bytes_, .size = bytes.size()});
      file_bytes_ += bytes.size();
      return;
    }
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): a run needs no writable TMPDIR
  }
  pages_.push_back({std::move(bytes)});
}

}  // namespace sluice::cli
