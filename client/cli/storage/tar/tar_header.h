#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct archive_entry;

namespace sluice::cli {

// What a tar says of one member: its name, kind, size, owner and time.
class TarHeader {
 public:
  // For a new regular file.
  explicit TarHeader(const std::string& name);
  // A copy.
  explicit TarHeader(archive_entry* entry);

  [[nodiscard]] std::string name() const;
  void set_name(const std::string& name);
  [[nodiscard]] std::uint64_t size() const;
  void set_size(std::uint64_t size);
  // What a hard or symbolic link points to. Empty for any other member.
  [[nodiscard]] std::string target() const;
  void set_target(const std::string& target);
  [[nodiscard]] bool is_file() const;

  [[nodiscard]] archive_entry* entry() const { return entry_.get(); }

 private:
  std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry_;
};

}  // namespace sluice::cli
