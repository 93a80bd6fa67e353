#pragma once

#include <algorithm>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "codecs/gpu/queue.h"

namespace sluice::codecs {

// As a GPU's memory is: aligned, and with whatever lay there before.
inline std::shared_ptr<std::byte[]> AllocateAsDevice(std::size_t bytes) {
  static constexpr std::align_val_t kAlignment{256};
  auto* memory = static_cast<std::byte*>(operator new(bytes, kAlignment));
  std::fill_n(memory, bytes, std::byte{0xC3});
  return {memory, [](std::byte* own) { operator delete(own, kAlignment); }};
}

// For the kernels of sluice_emulated_codecs, which run as they are queued.
class HostQueue final : public Queue {
 public:
  void Upload(void* to, std::span<const std::byte> from) override {
    std::ranges::copy(from, static_cast<std::byte*>(to));
  }
  void Download(std::span<std::byte> to, const void* from) override {
    const auto* first = static_cast<const std::byte*>(from);
    arrivals_.emplace_back(to.data(), std::vector(first, first + to.size()));
  }
  void Wait() override {
    for (const auto& [to, bytes] : std::exchange(arrivals_, {})) std::ranges::copy(bytes, to);
  }
  void Reset() noexcept override {
    arrivals_.clear();
    tables_.clear();
  }
  void* Flush() override { return nullptr; }

 private:
  void* AllocateTable(std::size_t bytes) override {
    return tables_.emplace_back(AllocateAsDevice(bytes)).get();
  }

  std::vector<std::pair<std::byte*, std::vector<std::byte>>> arrivals_;
  std::vector<std::shared_ptr<std::byte[]>> tables_;
};

}  // namespace sluice::codecs
