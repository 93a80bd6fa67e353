#include "tests/failing_allocator.h"

#include <atomic>
#include <cstdlib>
#include <new>
#include <utility>

namespace sluice::testing {
namespace {

// Relaxed, or these would order all threads and hide races from ThreadSanitizer.
constexpr auto kRelaxed = std::memory_order_relaxed;

std::atomic<int> successes_left = 0;
std::atomic<int> failures_left = 0;
thread_local bool may_fail = true;

void* TryAllocate(std::size_t bytes) {
  const bool fails = may_fail && failures_left.load(kRelaxed) > 0 &&
                     successes_left.fetch_sub(1, kRelaxed) <= 0 &&
                     failures_left.fetch_sub(1, kRelaxed) > 0;
  return fails ? nullptr : std::malloc(bytes == 0 ? 1 : bytes);
}

void* AllocateOrThrow(std::size_t bytes) {
  void* memory = TryAllocate(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

FailingAllocations::FailingAllocations(int after, int count) : count_(count) {
  may_fail = false;
  successes_left = after;
  failures_left = count;
}

FailingAllocations::~FailingAllocations() { failures_left = 0; }

bool FailingAllocations::any_failed() const { return failures_left < count_; }

ThisThreadMayFail::ThisThreadMayFail(bool may) : before_(std::exchange(may_fail, may)) {}
ThisThreadMayFail::~ThisThreadMayFail() { may_fail = before_; }

}  // namespace sluice::testing

using sluice::testing::AllocateOrThrow;
using sluice::testing::TryAllocate;

// Every form, as a sanitizer's own would not match the rest.
void* operator new(std::size_t bytes) { return AllocateOrThrow(bytes); }
void* operator new[](std::size_t bytes) { return AllocateOrThrow(bytes); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return TryAllocate(bytes);
}
void* operator new[](std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return TryAllocate(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
