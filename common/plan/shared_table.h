#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace sluice {

// Floats that serve many images and are too large to copy for each, such as a flat field. A GPU's
// copy lasts as long as the table does. Thread-safe.
class SharedTable {
 public:
  explicit SharedTable(std::vector<float> values) : values_(std::move(values)) {}

  [[nodiscard]] const std::vector<float>& values() const { return values_; }
  [[nodiscard]] std::size_t bytes() const { return values_.size() * sizeof(float); }

  // What `upload` returned the first time that it was called for this device.
  template <class Upload>
  const float* On(int device, const Upload& upload) const {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const float>& copy = copies_[device];
    if (copy == nullptr) copy = upload();
    return copy.get();
  }

 private:
  std::vector<float> values_;
  mutable std::mutex mutex_;
  mutable std::map<int, std::shared_ptr<const float>> copies_;
};

}  // namespace sluice
