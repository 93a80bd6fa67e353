#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "common/filters/chain.h"
#include "server/pipeline/engine.h"

namespace sluice::server {

// Processors, and why the first is what it is.
struct Processors {
  std::vector<Processor> list;
  std::string reason;
};

// GPUs that are opened while the CPU already serves.
struct LateProcessors {
  std::function<Processors()> open;  // May be empty. What it throws becomes the reason.
  bool only_if_needed = false;
};

// A pipeline's engines. The first, and those with the same back end, share the work of `auto`. The
// others run what only they have. Late ones come first once they are open. Thread-safe.
class Engines {
 public:
  using Make = std::function<std::unique_ptr<Engine>(Processor)>;

  // The first engines get `head_start` multiply-adds to do before images wait for the late ones.
  Engines(Processors first, LateProcessors late, double head_start, Make make);
  ~Engines() { Stop(); }

  [[nodiscard]] const std::vector<Engine*>& all() const { return lineup_.load()->engines; }
  [[nodiscard]] const std::string& reason() const { return lineup_.load()->reason; }
  [[nodiscard]] std::vector<std::string> Implementations() const;

  // Throws kBadOption where no back end can run the chain as it asks. It first waits for the late
  // engines, if only they might.
  void Check(const Chain& chain);
  // For a chain that was checked: of the engines that would run it, the one with the least to do.
  [[nodiscard]] Engine& LeastLoaded(const Chain& chain) const;
  // The one without device memory that can run the chain, or null.
  [[nodiscard]] Engine* OnHost(const Chain& chain) const;

  // Whether a planned task is better off waiting for the late engines. If so, `resume` is called on
  // another thread once they are open, or have failed to.
  bool Defers(const ImageTask& task, std::function<void()> resume);

  // Finishes the batches in progress, and takes no more.
  void Stop();

 private:
  struct Lineup {
    std::vector<Engine*> engines;
    std::string reason;
  };

  [[nodiscard]] Engine* FirstToOffer(const Chain& chain) const;
  void OpenLate(const LateProcessors& late, const Make& make);

  std::vector<std::unique_ptr<Engine>> owned_;
  Lineup first_;
  Lineup with_late_;
  std::atomic<const Lineup*> lineup_ = &first_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::atomic<bool> settled_;  // No more engines will come.
  bool needed_;
  double head_start_;  // What is left of it.
  std::vector<std::function<void()>> deferred_;
  std::jthread opener_;
};

}  // namespace sluice::server
