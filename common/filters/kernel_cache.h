#pragma once

#include <any>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "common/plan/kernel.h"

namespace sluice {

// result = (kernel * input) * gain + input * input_gain
struct LinearFilter {
  std::shared_ptr<const Kernel> kernel;
  double gain = 1;
  double input_gain = 0;
};

// The taps of a chain, which all its plans share. They may be megabytes, and take a while to work
// out. Not thread-safe.
class KernelCache {
 public:
  // What `make` returned the first time that this step asked for this name.
  const LinearFilter& Get(int step, std::string name, const std::function<LinearFilter()>& make) {
    std::pair key(step, std::move(name));
    if (const auto found = filters_.find(key); found != filters_.end()) return found->second;
    const LinearFilter& made = filters_.emplace(std::move(key), make()).first->second;
    bytes_ += made.kernel->bytes();
    return made;
  }

  // The same for the one thing of another kind that a step may keep. It has `bytes()`.
  template <class Make>
  const auto& GetOther(int step, const Make& make) {
    using Made = decltype(make());
    std::any& kept = others_[step];
    if (!kept.has_value()) bytes_ += kept.emplace<Made>(make()).bytes();
    return std::any_cast<const Made&>(kept);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::map<std::pair<int, std::string>, LinearFilter> filters_;
  std::map<int, std::any> others_;
  std::size_t bytes_ = 0;
};

}  // namespace sluice
