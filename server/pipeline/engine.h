#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/base/thread_pool.h"
#include "kernels/backend.h"
#include "server/pipeline/batcher.h"
#include "server/pipeline/device_codecs.h"
#include "server/pipeline/memory/budgets.h"
#include "server/pipeline/workers.h"

namespace sluice::server {

// A GPU, or the CPU.
struct Processor {
  std::unique_ptr<Backend> backend;
  std::unique_ptr<DeviceMemory> memory;  // Null for the CPU.
  DeviceCodecSet codecs;
};

struct EngineConfig {
  int lanes = 0;  // Zero: what the back end prefers.
  std::size_t device_bytes = std::size_t{8192} << 20;
  std::size_t lane_bytes = 0;  // Zero: most of what is free.
};

// Sets Plane::starts_batch, so that a lane takes a stack's planes as it would separate images.
void DivideIntoBatches(std::span<Plane> planes);

// A processor at work: the station kFilter with a thread for each lane, and for a GPU its memory
// and its codecs. Thread-safe.
class Engine {
 public:
  // `pool` is pinned once that pays. It may be null.
  Engine(Processor processor, const EngineConfig& config, Forward forward,
         PinnedMemory* pool = nullptr);
  ~Engine() { Stop(); }

  [[nodiscard]] const Backend& backend() const { return *backend_; }
  [[nodiscard]] int lanes() const { return static_cast<int>(lanes_.size()); }
  // Null for the CPU.
  [[nodiscard]] const DeviceBudgets* budgets() const { return budgets_ ? &*budgets_ : nullptr; }
  // The pixel bytes of the tasks that are bound for it.
  [[nodiscard]] const Gauge& load() const { return load_; }

  // Null where it has none.
  [[nodiscard]] DeviceCodecStation* codecs() const { return codecs_.get(); }

  // The task's input pixels are in place.
  void Add(TaskPtr task);

  // Finishes the batches in progress, and takes no more.
  void Stop();

 private:
  void Serve(int number);
  // Makes the lane if it is null.
  void Run(int number, std::unique_ptr<Lane>& lane, std::span<const TaskPtr> tasks,
           Workers::Shift& shift);
  BatchOutcome Filter(Lane& lane, std::span<const TaskPtr> tasks, Workers::Shift& shift);
  void PinMemoryOf(const ImageTask& task);

  std::unique_ptr<Backend> backend_;
  std::unique_ptr<DeviceMemory> memory_;
  Forward forward_;
  PinnedMemory* pool_;
  ThreadPool pinner_{1};
  Gauge load_;
  std::optional<DeviceBudgets> budgets_;
  std::unique_ptr<DeviceCodecStation> codecs_;
  Batcher batcher_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  Workers workers_{batcher_};
};

}  // namespace sluice::server
