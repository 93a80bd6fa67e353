#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace sluice::codecs {

// The decompressed strips or tiles that pieces are likely to need again. Thread-safe.
class TiffBlockCache {
 public:
  static constexpr std::size_t kMostBytes = 128 << 20;

  using Key = std::pair<std::size_t, std::size_t>;  // A directory's offset, and a block's index.
  using Block = std::shared_ptr<const std::vector<std::byte>>;

  // Has `decode` fill a block of that many `bytes`, unless it has it. One that is not
  // `needed_again` is not kept, or is the first to go.
  Block Get(const Key& key, std::size_t bytes, bool needed_again,
            const std::function<void(std::vector<std::byte>&)>& decode);

 private:
  struct Entry {
    Key key;
    std::size_t cost = 0;
    std::mutex
        decoding;  // So that a second thread waits for the block, and does not decode it too.
    bool decoded = false;
    std::vector<std::byte> bytes;
  };
  using Entries = std::list<std::shared_ptr<Entry>>;

  std::shared_ptr<Entry> Find(const Key& key, std::size_t bytes, bool needed_again);

  std::mutex mutex_;
  Entries entries_;  // The last is the first to go.
  std::map<Key, Entries::iterator> places_;
  std::size_t bytes_ = 0;
};

}  // namespace sluice::codecs
