#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

namespace sluice {

// Keeps what was last made of its owner, under each of some names. It is no part of the owner's
// value, so a copy starts empty. Thread-safe.
class Memo {
 public:
  struct Name {
    std::string_view text;  // A literal.
    int device = 0;

    auto operator<=>(const Name&) const = default;
  };
  using Size = std::array<int, 2>;

  Memo() = default;
  Memo(const Memo& /*other*/) {}
  Memo& operator=(const Memo&) = delete;
  bool operator==(const Memo& /*other*/) const { return true; }

  // The shared pointer that `make` returns, unless one of this size is kept.
  template <class Make>
  auto Get(Name name, const Make& make, Size size = {}) const {
    using Made = const decltype(make())::element_type;
    const std::scoped_lock lock(mutex_);
    auto& [kept_size, kept] = kept_[name];
    if (kept == nullptr || kept_size != size) {
      kept = nullptr;  // The two need not fit in memory together.
      kept = make();
      kept_size = size;
    }
    return std::static_pointer_cast<Made>(kept);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<Name, std::pair<Size, std::shared_ptr<const void>>> kept_;
};

}  // namespace sluice
