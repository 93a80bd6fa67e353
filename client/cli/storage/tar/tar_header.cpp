#include "client/cli/storage/tar/tar_header.h"

#include <archive_entry.h>

#include <ctime>
#include <new>

namespace sluice::cli {
namespace {

archive_entry* Allocated(archive_entry* entry) {
  if (entry == nullptr) throw std::bad_alloc();
  return entry;
}

std::string TextOrEmpty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace

TarHeader::TarHeader(const std::string& name)
    : entry_(Allocated(archive_entry_new()), archive_entry_free) {
  set_name(name);
  archive_entry_set_mode(entry(), AE_IFREG | 0644);
  archive_entry_set_mtime(entry(), std::time(nullptr), 0);
}

TarHeader::TarHeader(archive_entry* entry)
    : entry_(Allocated(archive_entry_clone(entry)), archive_entry_free) {}

std::string TarHeader::name() const { return TextOrEmpty(archive_entry_pathname(entry())); }

void TarHeader::set_name(const std::string& name) {
  archive_entry_copy_pathname(entry(), name.c_str());
}

std::uint64_t TarHeader::size() const { return archive_entry_size(entry()); }

void TarHeader::set_size(std::uint64_t size) {
  archive_entry_set_size(entry(), static_cast<la_int64_t>(size));
}

std::string TarHeader::target() const {
  const char* hard = archive_entry_hardlink(entry());
  return TextOrEmpty(hard != nullptr ? hard : archive_entry_symlink(entry()));
}

void TarHeader::set_target(const std::string& target) {
  archive_entry_copy_link(entry(), target.c_str());
}

bool TarHeader::is_file() const {
  return archive_entry_filetype(entry()) == AE_IFREG && archive_entry_hardlink(entry()) == nullptr;
}

}  // namespace sluice::cli
