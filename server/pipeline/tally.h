#pragma once

#include <cstddef>
#include <memory>

namespace sluice::server {

// Counts the marks that it has given out and that still exist. They may outlive it. Thread-safe.
class Tally {
 public:
  using Mark = std::shared_ptr<const void>;

  [[nodiscard]] Mark Add() const { return original_; }
  [[nodiscard]] std::size_t count() const { return original_.use_count() - 1; }

 private:
  Mark original_ = std::make_shared<char>();
};

}  // namespace sluice::server
