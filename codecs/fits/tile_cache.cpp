#include "codecs/fits/tile_cache.h"

namespace sluice::codecs {

FitsTileCache::Samples FitsTileCache::Get(const Key& key, std::size_t bytes,
                                          const std::function<std::vector<std::byte>()>& decode) {
  const std::shared_ptr<Entry> entry = EntryFor(key, bytes);
  const std::scoped_lock lock(entry->decoding);
  if (!entry->samples) entry->samples = std::make_shared<const std::vector<std::byte>>(decode());
  return entry->samples;
}

std::shared_ptr<FitsTileCache::Entry> FitsTileCache::EntryFor(const Key& key, std::size_t bytes) {
  constexpr std::size_t kEntryBytes = 256;
  const std::scoped_lock lock(mutex_);
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
  auto entry = std::make_shared<Entry>();
  entry->cost = bytes + kEntryBytes;
  // Each piece of a band goes through the same rows. Where those do not all fit, the oldest is the
  // next to be needed, so any other is a better one to drop.
  for (held_ += entry->cost; held_ > kBytes && !keys_.empty(); keys_.pop_back()) {
    victim_ = victim_ * 6364136223846793005U + 1442695040888963407U;
    std::swap(keys_[(victim_ >> 32) % keys_.size()], keys_.back());
    held_ -= entries_.extract(keys_.back()).mapped()->cost;
  }
  keys_.push_back(key);
  return entries_[key] = entry;
}

}  // namespace sluice::codecs
