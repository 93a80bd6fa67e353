#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "common/chain.h"
#include "common/thread_pool.h"
#include "kernels/backend.h"
#include "server/pipeline/budget.h"
#include "server/pipeline/engine.h"
#include "server/pipeline/job.h"
#include "sluice/info.h"

namespace sluice::server {

constexpr std::size_t kMiB = std::size_t{1} << 20;

struct PipelineConfig {
  int lanes = 0;  // Zero: what each back end prefers.
  int codec_threads = AvailableCores();
  std::size_t file_bytes = 2048 * kMiB;
  std::size_t pool_bytes = 1024 * kMiB;
  std::size_t large_bytes = 16384 * kMiB;
};

// What all streams share: memory, threads and back ends. Images enter through a Session, and then
// go decode -> queue -> lane -> encode -> recipient. Thread-safe. It must outlive its sessions.
class Pipeline {
 public:
  // The first back end runs `auto`, and provides the pool. The others run what only they have.
  Pipeline(std::vector<std::unique_ptr<Backend>> backends, const PipelineConfig& config);
  ~Pipeline();

  [[nodiscard]] ServerInfo Describe() const;

  // Throws kBadOption where no back end can run the chain as it asks.
  [[nodiscard]] Engine& EngineFor(const Chain& chain) const;

  // Both throw kTooLarge where waiting could never help.
  [[nodiscard]] Budget& FileBudget(std::size_t bytes) const;
  [[nodiscard]] Budget& PixelBudget(double bytes) const;

  // The pixel memory that one stream may hold, unless it is all for one image.
  [[nodiscard]] std::size_t stream_quota_bytes() const { return pool_->capacity() / 2; }

  // Runs the short steps of admission: off gRPC's threads, and not behind the codecs' long ones.
  void PostIntake(std::function<void()> task) { intake_.Post(std::move(task)); }

  // Takes a job that has all its bytes and its memory, or has failed.
  void Submit(JobPtr job);

 private:
  void RunCodec(JobPtr job, Stage stage, void (*code)(Job&), std::function<void(JobPtr)> next);
  void OnFiltered(JobPtr job);
  [[nodiscard]] std::vector<std::string> Implementations() const;

  std::shared_ptr<Budget> files_;
  std::shared_ptr<Budget> pool_;
  std::shared_ptr<Budget> large_;
  ThreadPool intake_{1};
  ThreadPool codecs_;
  std::vector<std::unique_ptr<Engine>> engines_;
};

}  // namespace sluice::server
