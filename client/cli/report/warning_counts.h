#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace sluice::cli {

// How often each kind of warning came. A warning reads "WHAT HAPPENED: WHY", and its kind is the
// first part.
class WarningCounts {
 public:
  // Returns how many there now are of its kind.
  std::uint64_t Add(std::string_view warning) {
    // A server whose kinds differ from file to file must not make this grow without end.
    constexpr std::size_t kMostKinds = 256;
    std::string kind(warning.substr(0, warning.find(": ")));
    if (by_kind_.size() >= kMostKinds && !by_kind_.contains(kind)) kind = "other warnings";
    return ++by_kind_[kind];
  }

  [[nodiscard]] const std::map<std::string, std::uint64_t>& by_kind() const { return by_kind_; }

 private:
  std::map<std::string, std::uint64_t> by_kind_;
};

}  // namespace sluice::cli
