#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/pipeline/memory/shared_places.h"

namespace sluice::server {

// The regions that clients share, by token, within a limit on their total size. Thread-safe.
class Regions {
 public:
  explicit Regions(std::size_t limit_bytes);

  // Maps a client's file, and returns its token. Throws where the file could harm the server, or
  // is past the limit.
  std::string Add(int descriptor);
  // The memory is unmapped when the last image that uses it has ended.
  void Remove(const std::string& token);
  // Throws kBadRequest for an unknown token.
  [[nodiscard]] std::shared_ptr<PinnedMemory> Find(const std::string& token) const;

  // Differs for every run of a server.
  [[nodiscard]] const std::string& instance() const { return instance_; }
  [[nodiscard]] std::size_t mapped_bytes() const { return *mapped_bytes_; }

 private:
  const std::size_t limit_bytes_;
  const std::string instance_;
  const std::shared_ptr<std::atomic<std::size_t>> mapped_bytes_;  // A region may outlive this.
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<PinnedMemory>> regions_;
};

}  // namespace sluice::server
