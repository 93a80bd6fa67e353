#pragma once

#include <unistd.h>

#include <utility>

namespace sluice {

// Owns a file descriptor, or the -1 of a failed call.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { Close(); }

  [[nodiscard]] bool valid() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }

  // Returns false where close() fails. A network file system may report a full disk only then.
  bool Close() { return !valid() || close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

}  // namespace sluice
