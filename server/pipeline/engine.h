#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "kernels/backend.h"
#include "server/pipeline/batcher.h"

namespace sluice::server {

// A back end at work: its batcher, and a thread for each of its lanes. Thread-safe.
class Engine {
 public:
  // `filtered` gets each job, done or failed, on its lane's thread.
  Engine(std::unique_ptr<Backend> backend, int lanes, std::function<void(JobPtr)> filtered);
  // Finishes the batches in progress, and drops the jobs that wait.
  ~Engine() { batcher_.Close(); }

  [[nodiscard]] const Backend& backend() const { return *backend_; }
  [[nodiscard]] int lanes() const { return static_cast<int>(lanes_.size()); }

  // The job's input pixels are in place.
  void Add(JobPtr job) { batcher_.Add(std::move(job)); }

 private:
  void Serve(int lane);
  void Run(int lane, const std::vector<JobPtr>& batch);

  std::unique_ptr<Backend> backend_;
  std::function<void(JobPtr)> filtered_;
  Batcher batcher_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::vector<std::jthread> threads_;
};

}  // namespace sluice::server
