#include "client/cli/blocks/block_round.h"

#include <atomic>
#include <future>
#include <vector>

#include "client/cli/interrupts.h"

namespace sluice::cli {
namespace {

void SendBlock(const BlockRound& round, std::uint64_t index, Job& job) {
  const auto block = std::make_shared<Block>(round.describe(index));
  const Shape shape = block->input.ShapeIn(block->whole);
  const Buffer buffer = job.Allocate(shape.bytes());
  round.read(index, *block, {buffer.data().data(), shape});
  job.Submit({.id = index, .bytes = buffer.bytes(), .raw = shape, .block = block});
}

void TakeBlock(const BlockRound& round, const Result& result, std::vector<std::byte>& joined) {
  const Report& report = result.report;
  if (!report.status.ok()) throw Error(report.status);
  if (result.bytes.size() != report.shape.bytes())
    throw Error(Reason::kInternal, "a block does not have the shape that the server reports");
  // Shared memory is this program's own, so it may be written. Chunks may lie anywhere.
  if (!result.shared) joined = result.bytes.ToVector();
  std::byte* pixels =
      result.shared ? const_cast<std::byte*>(result.bytes.pieces().front().data()) : joined.data();
  round.take(report.id, report, {pixels, report.shape});
}

}  // namespace

bool BlockRound::Run(Job& job, Console& console) const {
  std::atomic<std::uint64_t> sent = 0;
  std::atomic<std::uint64_t> awaited = 0;
  std::atomic<std::uint64_t> done = 0;
  std::atomic<bool> stopped = false;
  std::atomic<bool> shared = false;
  const auto stop = [&] {
    stopped = true;
    job.Cancel();
  };
  const auto send = [&] {
    for (std::uint64_t index = 0; !stopped && (index = sent++) < count;)
      SendBlock(*this, index, job);
  };
  const auto receive = [&] {
    std::vector<std::byte> joined;
    for (; awaited++ < count; ++done) {
      const std::optional<Result> result = job.Next();
      if (!result) return;
      if (result->shared) shared = true;
      TakeBlock(*this, *result, joined);
    }
  };
  std::vector<std::future<void>> threads;
  try {
    for (int i = 0; i < readers + writers; ++i) {
      threads.push_back(std::async(std::launch::async, [&, i] {
        try {
          i < readers ? send() : receive();
        } catch (...) {
          stop();
          throw;
        }
      }));
    }
    for (std::future<void>& thread : threads) {
      while (thread.wait_for(kInterruptPeriod) != std::future_status::ready) {
        if (Interrupted()) stop();
        console.ShowProgress(done, count);
      }
      thread.get();
    }
  } catch (...) {
    stop();  // Otherwise the threads would never end.
    throw;
  }
  if (done < count) throw Error(Reason::kUnavailable, "interrupted");
  return shared;
}

}  // namespace sluice::cli
