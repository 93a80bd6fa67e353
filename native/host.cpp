#include "native/host.h"

#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <format>
#include <mutex>

#include "common/base/arithmetic.h"
#include "common/base/cores.h"
#include "kernels/cpu/filter.h"
#include "sluice/pipeline.h"

namespace sluice {
namespace native {
namespace {

constexpr int kMostThreads = 1024;
// Images run together up to this, so that small ones share the threads and large ones their
// scratch.
constexpr std::size_t kScratchOfGroup = std::size_t{16} << 20;
constexpr std::size_t kCopiedInOneTask = std::size_t{256} << 10;

struct Threads {
  std::mutex mutex;
  int count = 0;
  std::shared_ptr<Cores> cores;
};

// Never destroyed: a forked child has none of the parent's threads to wait for.
Threads& ThreadsOfProcess() {
  static Threads* threads = [] {
    pthread_atfork(nullptr, nullptr, [] { threads = new Threads{.count = threads->count}; });
    return new Threads;
  }();
  return *threads;
}

std::shared_ptr<Cores> SharedCores() {
  Threads& threads = ThreadsOfProcess();
  const std::scoped_lock lock(threads.mutex);
  if (threads.cores == nullptr) {
    threads.cores = std::make_shared<Cores>(threads.count > 0 ? threads.count : AvailableCores());
  }
  return threads.cores;
}

// The caller's thread runs already, so it counts as a core's user but never waits for one.
Cores::Turn TurnOfCaller(Cores& cores) { return cores.Take(std::chrono::milliseconds(0)); }

template <std::size_t kBytes>
void CopyRow(std::byte* to, const std::byte* from, const ArrayCopy& copy) {
  const Strides out = copy.to.strides;
  const Strides in = copy.from.strides;
  const Shape shape = copy.to.shape;
  for (int c = 0; c < shape.channels; ++c) {
    for (int x = 0; x < shape.width; ++x) {
      std::memcpy(to + x * out.column + c * out.channel, from + x * in.column + c * in.channel,
                  kBytes);
    }
  }
}

void CopyPackedRow(std::byte* to, const std::byte* from, const ArrayCopy& copy) {
  std::memcpy(to, from, copy.to.shape.row_bytes());
}

auto* RowCopierFor(const ArrayCopy& copy) {
  if (HasPackedRows(copy.from) && HasPackedRows(copy.to)) return &CopyPackedRow;
  const std::size_t bytes = SampleBytes(copy.to.shape.type);
  if (bytes <= 2) return bytes == 1 ? &CopyRow<1> : &CopyRow<2>;
  return bytes == 4 ? &CopyRow<4> : &CopyRow<8>;
}

}  // namespace

void ParallelFor(std::size_t count, const std::function<void(std::size_t)>& body) {
  const std::shared_ptr<Cores> cores = SharedCores();
  const Cores::Turn turn = TurnOfCaller(*cores);
  cores->ParallelFor(count, body);
}

void CopyOnHost(const ArrayCopy& copy) {
  const Shape& shape = copy.to.shape;
  const auto copy_row = RowCopierFor(copy);
  const std::size_t rows = std::size_t{1} * copy.to.count * shape.height;
  const std::size_t in_task = DivideUp(kCopiedInOneTask, shape.row_bytes());
  ParallelFor(DivideUp(rows, in_task), [&](std::size_t task) {
    for (std::size_t row = task * in_task; row < std::min(rows, (task + 1) * in_task); ++row) {
      const auto offset = [&](const Strides& strides) {
        return static_cast<std::ptrdiff_t>(row / shape.height) * strides.image +
               static_cast<std::ptrdiff_t>(row % shape.height) * strides.row;
      };
      copy_row(static_cast<std::byte*>(copy.to.data) + offset(copy.to.strides),
               static_cast<const std::byte*>(copy.from.data) + offset(copy.from.strides), copy);
    }
  });
}

void FilterOnHost(std::span<Work> batch) {
  const std::shared_ptr<Cores> cores = SharedCores();
  const Cores::Turn turn = TurnOfCaller(*cores);
  while (!batch.empty()) {
    HostMemory scratch;
    std::size_t count = 0;
    for (std::size_t total = 0; count < batch.size() && total < kScratchOfGroup; ++count) {
      Work& work = batch[count];
      const std::size_t bytes = cpu::ScratchBytes(*work.plan, work.input.shape, cores->count());
      if (bytes > 0) work.scratch = scratch.Allocate(bytes);
      total += bytes;
    }
    cpu::Filter(batch.first(count), *cores);
    batch = batch.subspan(count);
  }
}

}  // namespace native

void SetThreads(int count) {
  if (count < 0 || count > native::kMostThreads) {
    throw Error(Reason::kBadOption, std::format("the threads must be from 0 to {}, not {}",
                                                native::kMostThreads, count));
  }
  native::Threads& threads = native::ThreadsOfProcess();
  const std::scoped_lock lock(threads.mutex);
  threads.count = count;
  threads.cores = nullptr;
}

}  // namespace sluice
