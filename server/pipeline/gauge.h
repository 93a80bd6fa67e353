#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace sluice::server {

// The sum of the shares that it has given out and that still exist. They may outlive it.
// Thread-safe, and it allocates nothing once it is made.
class Gauge {
  using Sum = std::atomic<std::size_t>;
  struct Subtract {
    void operator()(Sum* total) const { *total -= amount; }

    std::shared_ptr<Sum> owner;
    std::size_t amount;
  };

 public:
  using Share = std::unique_ptr<Sum, Subtract>;

  [[nodiscard]] Share Add(std::size_t amount = 1) const {
    *sum_ += amount;
    return {sum_.get(), {sum_, amount}};
  }
  [[nodiscard]] std::size_t value() const { return *sum_; }

 private:
  std::shared_ptr<Sum> sum_ = std::make_shared<Sum>(0);
};

}  // namespace sluice::server
