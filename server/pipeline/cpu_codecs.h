#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "common/base/cores.h"
#include "server/pipeline/batcher.h"
#include "server/pipeline/workers.h"

namespace sluice::server {

// The stations kDecode and kEncode. Thread-safe.
class CpuCodecs {
 public:
  // With zero `threads`, or more than the cores, there is one for each core. A quarter as many
  // again take only small images, which then need not wait for a large one.
  CpuCodecs(std::shared_ptr<Cores> cores, int threads, Forward forward);
  ~CpuCodecs() { Stop(); }

  [[nodiscard]] Cores& cores() const { return *cores_; }
  [[nodiscard]] int threads() const { return threads_; }

  // The files that a GPU left to it for want of time, and that are not yet decoded.
  [[nodiscard]] const Gauge& overflow() const { return overflow_; }

  void Add(TaskPtr task) { batcher_.Add(std::move(task)); }

  // Finishes the tasks in progress, and takes no more.
  void Stop();

 private:
  void CodeOnACore(ImageTask& task);
  // False if there is no task, as the station has stopped.
  bool CodeAndForward(std::vector<TaskPtr> one);

  std::shared_ptr<Cores> cores_;
  int threads_;
  Forward forward_;
  Batcher batcher_;
  Gauge large_tasks_;
  Gauge overflow_;
  Workers workers_{batcher_};
  std::vector<std::jthread> small_task_workers_;
};

}  // namespace sluice::server
