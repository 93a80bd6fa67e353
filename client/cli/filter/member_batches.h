#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <future>
#include <utility>
#include <vector>

#include "client/cli/filter/work.h"
#include "client/cli/storage/source.h"

namespace sluice::cli {

// Hands members on from a second thread, a few at a time. A tar has only one reader, which could
// not keep up with a GPU if it submitted them too.
class MemberBatches {
 public:
  explicit MemberBatches(const std::function<void(Work, Loaded)>& receiver) : receiver_(receiver) {}

  void Add(Work member, Loaded loaded) {
    batch_.emplace_back(std::move(member), std::move(loaded));
  }

  // Call this before every member. Little may come after one that is held here, as an OrderedTar
  // would fill up behind it.
  void Expect(std::uint64_t bytes) {
    constexpr std::uint64_t kMostBytes = 2 << 20;
    constexpr std::uint64_t kLeastBytesOfAMember = kMostBytes / 64;
    bytes_ += std::max(bytes, kLeastBytesOfAMember);
    if (bytes_ <= kMostBytes) return;
    bytes_ = bytes;
    Send(std::launch::async);
  }

  void Finish() {
    Send(std::launch::deferred);
    if (sending_.valid()) sending_.get();
  }

 private:
  void Send(std::launch policy) {
    if (batch_.empty()) return;
    if (sending_.valid()) sending_.get();
    sending_ = std::async(policy, [this, batch = std::exchange(batch_, {})]() mutable {
      for (auto& [member, loaded] : batch) receiver_(std::move(member), std::move(loaded));
    });
  }

  const std::function<void(Work, Loaded)>& receiver_;
  std::vector<std::pair<Work, Loaded>> batch_;
  std::uint64_t bytes_ = 0;
  std::future<void> sending_;
};

}  // namespace sluice::cli
