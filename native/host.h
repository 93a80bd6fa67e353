#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "native/arrangement.h"

// Work on the host. All of it shares one set of threads, which starts at first use, and anew after
// a fork.
namespace sluice::native {

// Memory that lasts as long as this does.
class HostMemory {
 public:
  std::byte* Allocate(std::size_t bytes) {
    return blocks_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(bytes)).get();
  }

 private:
  std::vector<std::unique_ptr<std::byte[]>> blocks_;
};

// Calls `body` for each of 0 to count - 1, on this thread and on any that are idle.
void ParallelFor(std::size_t count, const std::function<void(std::size_t)>& body);

void CopyOnHost(const ArrayCopy& copy);

// Gives the images their scratch, and filters them.
void FilterOnHost(std::span<Work> batch);

}  // namespace sluice::native
