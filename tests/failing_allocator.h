#pragma once

// Replaces operator new, in the test program that links failing_allocator.cpp, with one that fails
// on demand.
namespace sluice::testing {

// While it lives, `after` allocations succeed, on any threads, and the next `count` throw
// std::bad_alloc. Those of the thread that made it are spared, unless it says otherwise.
class FailingAllocations {
 public:
  explicit FailingAllocations(int after, int count = 1);
  FailingAllocations(const FailingAllocations&) = delete;
  FailingAllocations& operator=(const FailingAllocations&) = delete;
  ~FailingAllocations();

  [[nodiscard]] bool any_failed() const;

 private:
  int count_;
};

// While it lives, this thread's allocations may fail, or may not.
class ThisThreadMayFail {
 public:
  explicit ThisThreadMayFail(bool may = true);
  ThisThreadMayFail(const ThisThreadMayFail&) = delete;
  ThisThreadMayFail& operator=(const ThisThreadMayFail&) = delete;
  ~ThisThreadMayFail();

 private:
  bool before_;
};

}  // namespace sluice::testing
