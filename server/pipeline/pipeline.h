#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "common/base/thread_pool.h"
#include "common/filters/chain.h"
#include "kernels/backend.h"
#include "server/pipeline/budget.h"
#include "server/pipeline/cpu_codecs.h"
#include "server/pipeline/engine.h"
#include "server/pipeline/job.h"
#include "server/pipeline/limits.h"
#include "sluice/info.h"

namespace sluice::server {

struct PipelineConfig {
  EngineConfig engine;
  Limits limits;
  int codec_threads = 0;  // Zero: one for each core.
  std::size_t file_bytes = 4096 * kMiB;
  std::size_t pool_bytes = 1024 * kMiB;
  bool pin_pool = true;
  std::size_t large_bytes = 16384 * kMiB;
};

// What all streams share: memory, threads and back ends. Images enter through a Session, and then
// go decode -> queue -> lane -> encode -> recipient. Thread-safe. It must outlive its sessions.
class Pipeline {
 public:
  // The first processor, and those with the same back end, share the work of `auto`. The others run
  // what only they have. The CPU's codecs take turns on `cores`, as its back end should.
  Pipeline(std::vector<Processor> processors, std::shared_ptr<Cores> cores,
           const PipelineConfig& config);
  ~Pipeline();

  [[nodiscard]] ServerInfo Describe() const;
  [[nodiscard]] const Limits& limits() const { return limits_; }
  // Not ok once a back end is lost for good.
  [[nodiscard]] Status Health() const;

  // Throws kBadOption where no back end can run the chain as it asks.
  [[nodiscard]] Engine& EngineFor(const Chain& chain) const;
  // Of the engines with the same back end as `like`, the one with the least to do.
  [[nodiscard]] Engine& LeastLoaded(const Engine& like) const;

  // Both throw kTooLarge where waiting could never help.
  [[nodiscard]] Budget& FileBudget(std::size_t bytes) const;
  [[nodiscard]] Budget& PixelBudget(std::size_t bytes) const;

  // What is to be pinned for a loan from `budget`, or null.
  [[nodiscard]] Region* MemoryOf(const Budget& budget) const {
    return pin_pool_ && &budget == pool_.get() ? pool_memory_.get() : nullptr;
  }
  // Pageable memory, in which a small image need not wait for the pool.
  [[nodiscard]] Budget& large_budget() const { return *large_; }

  // Counts what no header announces: a file's metadata, and a stream's taps. It cannot wait, as the
  // memory is taken by then, so it throws kOutOfMemory, or kTooLarge where no later time would do.
  [[nodiscard]] Lease CountExtra(std::size_t bytes, std::string_view what) const;

  // The pixel memory that one stream may hold, unless it is all for one image.
  [[nodiscard]] std::size_t stream_quota_bytes() const { return pool_->capacity() / 2; }

  // Runs the steps of admission that may take a while: off gRPC's threads, and not behind the
  // codecs' long ones.
  void PostIntake(std::function<void()> task) { intake_.Post(std::move(task)); }

  // Takes a job that has all its bytes and its memory, or has failed, to its next station.
  void Submit(JobPtr job);

 private:
  [[nodiscard]] std::vector<std::string> Implementations() const;
  void CountMetadata(Job& job) const;
  [[nodiscard]] const Tally& TallyAt(Station station) const;

  Limits limits_;
  bool pin_pool_;
  Tally decoding_;
  Tally filtering_;
  Tally encoding_;
  Tally sending_;
  std::shared_ptr<Budget> files_;
  std::shared_ptr<Region> pool_memory_;
  std::shared_ptr<Budget> pool_;
  std::shared_ptr<Budget> large_;
  std::shared_ptr<Budget> extras_;
  ThreadPool intake_{1};
  CpuCodecs codecs_;
  std::vector<std::unique_ptr<Engine>> engines_;
};

}  // namespace sluice::server
