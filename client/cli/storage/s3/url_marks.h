#pragma once

#include <absl/hash/hash.h>

#include <algorithm>
#include <cstddef>
#include <deque>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::cli {

// Of some URLs, those that have been marked. It takes 16 bytes for each, as it keeps hashes: so
// many bits that no two of a billion are alike.
class UrlMarks {
 public:
  // Call this for each URL, and then Seal.
  void Add(std::string_view url) { hashes_.push_back(HashOf(url)); }
  void Seal() {
    std::ranges::sort(hashes_);
    marks_.resize(hashes_.size());
  }

  // Returns false for a URL that was not added.
  bool Mark(std::string_view url) {
    const std::size_t index = IndexOf(url);
    if (index < marks_.size()) marks_[index] = true;
    return index < marks_.size();
  }
  [[nodiscard]] bool IsMarked(std::string_view url) const {
    const std::size_t index = IndexOf(url);
    return index < marks_.size() && marks_[index];
  }

 private:
  using Hash = std::pair<std::size_t, std::size_t>;

  static Hash HashOf(std::string_view url) {
    return {absl::HashOf(url), std::hash<std::string_view>()(url)};
  }

  [[nodiscard]] std::size_t IndexOf(std::string_view url) const {
    const Hash hash = HashOf(url);
    const auto found = std::ranges::lower_bound(hashes_, hash);
    return found != hashes_.end() && *found == hash ? found - hashes_.begin() : hashes_.size();
  }

  std::deque<Hash> hashes_;
  std::vector<bool> marks_;
};

}  // namespace sluice::cli
