#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/base/arithmetic.h"

// How a device codec uses its GPU. No CUDA type shows here.
//
// A job is a struct that describes one kernel's work on one image:
//
//   static constexpr unsigned kLanes;                      the size of its teams
//   struct Shared;                                         a team's memory, which starts unset
//   unsigned teams() const;                                how many it needs
//   void operator()(const Team<kLanes>&, Shared&) const;   the work of one of them
namespace sluice::codecs {

class Queue;

// Queues the teams of all the jobs. `ends` has the running total of their teams. Each folder's
// kernels.cu instantiates it for that folder's jobs.
template <class Job>
void LaunchTeams(Queue& queue, const Job* jobs, const std::uint32_t* ends, unsigned count,
                 unsigned teams);

// Work that is done in order, for one thread. Everything here throws Error.
class Queue {
 public:
  virtual ~Queue() = default;

  // `from` may go when this returns, unless it is pinned: then it must last until Reset. Uploads
  // that touch are joined, so must be to one allocation.
  virtual void Upload(void* to, std::span<const std::byte> from) = 0;
  // `to` is filled by the time that Wait returns.
  virtual void Download(std::span<std::byte> to, const void* from) = 0;
  virtual void Wait() = 0;
  // Ends a batch, whether or not it failed. It waits for the GPU, frees the tables, and forgets any
  // download that was not waited for.
  virtual void Reset() noexcept = 0;

  // A copy on the device, until Reset. Tables have a few megabytes in all.
  template <class T>
  T* Table(const std::vector<T>& values) {
    const std::span bytes = std::as_bytes(std::span(values));
    void* table = AllocateTable(bytes.size());
    Upload(table, bytes);
    return static_cast<T*>(table);
  }

  // Waits, and gives what a table now holds.
  template <class T>
  std::vector<T> Fetch(const T* table, std::size_t count) {
    std::vector<T> values(count);
    Download(std::as_writable_bytes(std::span(values)), table);
    Wait();
    return values;
  }

  // One launch for them all.
  template <class Job>
  void Run(const std::vector<Job>& jobs) {
    std::vector<std::uint32_t> ends;
    ends.reserve(jobs.size());
    unsigned teams = 0;
    for (const Job& job : jobs) ends.push_back(teams += job.teams());
    if (teams > 0) LaunchTeams(*this, Table(jobs), Table(ends), jobs.size(), teams);
  }

  // For LaunchTeams: sends what was uploaded, and gives the stream.
  virtual void* Flush() = 0;

 private:
  virtual void* AllocateTable(std::size_t bytes) = 0;
};

// Defined in the target sluice_cuda_codecs.
std::unique_ptr<Queue> MakeCudaQueue(int device);

// Divides an image's working memory on the device. Without memory it only counts.
class Scratch {
 public:
  explicit Scratch(std::span<std::byte> memory = {}) : memory_(memory) {}

  // A kernel may read, but not use, a few words past the end of what it gets.
  template <class T = std::uint8_t>
  T* Take(std::size_t count) {
    constexpr std::size_t kMargin = 64;
    const std::size_t start = used_;
    used_ += RoundUp(count * sizeof(T) + kMargin, 256);
    return fits() ? reinterpret_cast<T*>(&memory_[start]) : nullptr;
  }

  [[nodiscard]] std::size_t used() const { return used_; }
  [[nodiscard]] bool fits() const { return used_ <= memory_.size(); }

 private:
  std::span<std::byte> memory_;
  std::size_t used_ = 0;
};

// What the constructor of `Buffers` takes from a Scratch, given these further arguments.
template <class Buffers, class... Arguments>
std::size_t ScratchFor(const Arguments&... arguments) {
  Scratch scratch;
  [[maybe_unused]] const Buffers counted(scratch, arguments...);
  return scratch.used();
}

}  // namespace sluice::codecs
