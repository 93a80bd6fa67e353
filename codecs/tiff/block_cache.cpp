#include "codecs/tiff/block_cache.h"

namespace sluice::codecs {

std::shared_ptr<TiffBlockCache::Entry> TiffBlockCache::Find(const Key& key, std::size_t bytes,
                                                            bool needed_again) {
  constexpr std::size_t kBookkeeping = 256;
  const std::scoped_lock lock(mutex_);
  if (const auto found = places_.find(key); found != places_.end()) {
    entries_.splice(needed_again ? entries_.begin() : entries_.end(), entries_, found->second);
    return *found->second;
  }
  auto entry = std::make_shared<Entry>();
  if (!needed_again) return entry;
  entry->key = key;
  entry->cost = bytes + kBookkeeping;
  for (; !entries_.empty() && bytes_ + entry->cost > kMostBytes; entries_.pop_back()) {
    bytes_ -= entries_.back()->cost;
    places_.erase(entries_.back()->key);
  }
  bytes_ += entry->cost;
  entries_.push_front(entry);
  places_[key] = entries_.begin();
  return entry;
}

TiffBlockCache::Block TiffBlockCache::Get(
    const Key& key, std::size_t bytes, bool needed_again,
    const std::function<void(std::vector<std::byte>&)>& decode) {
  const std::shared_ptr<Entry> entry = Find(key, bytes, needed_again);
  const std::scoped_lock lock(entry->decoding);
  if (!entry->decoded) {
    entry->bytes.resize(bytes);
    decode(entry->bytes);
    entry->decoded = true;
  }
  return {entry, &entry->bytes};
}

}  // namespace sluice::codecs
