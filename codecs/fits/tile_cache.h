#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace sluice::codecs {

class FitsTiles;

// Decoded tiles that further pieces may need, as a tile is mostly a whole row. Thread-safe.
class FitsTileCache {
 public:
  static constexpr std::size_t kBytes = 256 << 20;

  using Key = std::pair<const FitsTiles*, std::size_t>;  // With the tile's number.
  using Samples = std::shared_ptr<const std::vector<std::byte>>;

  // Threads that want the same tile at once share one call of `decode`, which gives `bytes`.
  Samples Get(const Key& key, std::size_t bytes,
              const std::function<std::vector<std::byte>()>& decode);

 private:
  struct Entry {
    std::size_t cost = 0;
    std::mutex decoding;
    Samples samples;
  };

  std::shared_ptr<Entry> EntryFor(const Key& key, std::size_t bytes);

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Entry>> entries_;
  std::vector<Key> keys_;
  std::size_t held_ = 0;
  std::size_t victim_ = 0;
};

}  // namespace sluice::codecs
