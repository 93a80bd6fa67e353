#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "common/base/thread_pool.h"
#include "common/filters/chain.h"
#include "kernels/backend.h"
#include "server/pipeline/cpu_codecs.h"
#include "server/pipeline/engines.h"
#include "server/pipeline/limits.h"
#include "server/pipeline/memory/budgets.h"
#include "server/pipeline/reference_store.h"
#include "server/pipeline/task.h"
#include "sluice/info.h"

namespace sluice::server {

struct PipelineConfig {
  EngineConfig engine;
  Limits limits;
  int codec_threads = 0;  // Zero: one for each core.
  std::size_t file_bytes = 4096 * kMiB;
  std::size_t pool_bytes = 1024 * kMiB;
  bool pin_pool = true;
  bool copy_shared_files = true;
  std::size_t large_bytes = 16384 * kMiB;
  std::size_t reference_bytes = 4096 * kMiB;
};

// What all streams share: memory, threads and back ends. Images enter through an Intake, and then
// go decode -> queue -> lane -> encode -> recipient. Thread-safe. It must outlive its intakes.
class Pipeline {
 public:
  // The CPU's codecs take turns on `cores`, as its back end should.
  Pipeline(Processors processors, std::shared_ptr<Cores> cores, const PipelineConfig& config,
           LateProcessors late = {});
  // The stations hand tasks to each other, so all stop before any ends.
  ~Pipeline() { Stop(); }

  // Waits for the work in progress, and takes no more.
  void Stop();

  [[nodiscard]] ServerInfo Describe() const;
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] bool copies_shared_files() const { return copies_shared_files_; }
  [[nodiscard]] const HostBudgets& budgets() const { return budgets_; }
  // Not ok once a back end is lost for good.
  [[nodiscard]] Status Health() const;

  [[nodiscard]] ReferenceStore& references() { return references_; }
  [[nodiscard]] Engines& engines() { return engines_; }
  [[nodiscard]] const CpuCodecs& cpu_codecs() const { return codecs_; }

  // The threads for the parts of an intake that may take a while, so that those are neither on
  // gRPC's threads nor behind the codecs' long ones. Recipes are apart, as their steps are slower.
  [[nodiscard]] ThreadPool& intake_threads() { return intake_threads_; }
  [[nodiscard]] ThreadPool& recipe_threads() { return recipe_threads_; }

  // Takes a task that has all its bytes and its memory, or has failed, to its next station.
  void Submit(TaskPtr task);

 private:
  void CountMetadata(ImageTask& task) const;

  Limits limits_;
  bool copies_shared_files_;
  HostBudgets budgets_;
  ReferenceStore references_;
  Gauge decoding_;
  Gauge filtering_;
  Gauge encoding_;
  Gauge sending_;
  ThreadPool intake_threads_;
  ThreadPool recipe_threads_;
  CpuCodecs codecs_;
  Engines engines_;
};

}  // namespace sluice::server
