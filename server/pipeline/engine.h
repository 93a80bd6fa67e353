#pragma once

#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "kernels/backend.h"
#include "server/pipeline/batcher.h"
#include "server/pipeline/device_codecs.h"

namespace sluice::server {

// A GPU, or the CPU.
struct Processor {
  std::unique_ptr<Backend> backend;
  std::unique_ptr<codecs::DeviceJpeg> jpeg;  // Null: the CPU codes all its JPEGs.
};

struct EngineConfig {
  int lanes = 0;  // Zero: what the back end prefers.
  std::size_t device_bytes = std::size_t{4096} << 20;
};

// A processor at work: the station kFilter, with a thread for each lane. Thread-safe.
class Engine {
 public:
  Engine(Processor processor, const EngineConfig& config, Forward forward);
  ~Engine() { Stop(); }

  [[nodiscard]] const Backend& backend() const { return *backend_; }
  [[nodiscard]] int lanes() const { return static_cast<int>(lanes_.size()); }
  // May be null.
  [[nodiscard]] DeviceCodecs* codecs() const { return codecs_.get(); }
  // Counts the pixel bytes of the jobs that are bound for it. It never runs out.
  [[nodiscard]] Budget& load() const { return *load_; }

  // The job's input pixels are in place.
  void Add(JobPtr job) { batcher_.Add(std::move(job)); }

  // Finishes the batches in progress, and takes no more.
  void Stop();

 private:
  void Serve(int lane);
  void Run(int lane, std::span<const JobPtr> batch);

  std::unique_ptr<Backend> backend_;
  Forward forward_;
  std::shared_ptr<Budget> load_;
  std::unique_ptr<DeviceCodecs> codecs_;
  Batcher batcher_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<std::jthread> threads_;
};

}  // namespace sluice::server
