#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <span>

#include "kernels/cuda/runtime/attributes.h"
#include "kernels/work.h"

// Long work goes to a GPU in pieces, each of which is queued only when the last is done. So it can
// be cancelled, other work gets in between, and a display's watchdog stays quiet. Work is measured
// as a load: the instructions, counted for each thread, that one multiprocessor must issue.
// Nothing here calls the GPU.
namespace sluice::cuda {

// The load of one piece.
double PieceLoad(const DeviceAttributes& device);

// Gives one GPU to the pieces of long work, one at a time and in the order of asking. Brief work
// then waits for one piece, however many lanes have long work. Thread-safe.
class PieceQueue {
 public:
  // False if `give_up`, which is asked while it waits, says so first. Leave must follow either way.
  [[nodiscard]] bool Enter(const void* who, const std::function<bool()>& give_up);
  void Leave(const void* who);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<const void*> line_;  // The first has the GPU.
};

// What a pacer throws once every image of its batch is cancelled.
struct Abandoned : std::exception {};

// Counts the load that one stream has queued. For one thread.
class Pacer {
 public:
  // `wait` returns when the stream is idle; without one, all pieces are queued at once. It borrows
  // `batch` and `queue`, which may be null.
  Pacer(const DeviceAttributes& device, std::span<const Work> batch, std::function<void()> wait,
        PieceQueue* queue = nullptr);
  Pacer(const Pacer&) = delete;
  Pacer& operator=(const Pacer&) = delete;
  ~Pacer() { EndTurn(); }

  [[nodiscard]] bool waits() const { return wait_ != nullptr; }

  // Returns when a launch of this load may be queued: at once, unless it overfills the piece.
  void Admit(double load);
  // For long work on the host. Reports progress, and throws Abandoned.
  void Checkpoint() const;
  // For when no launch follows soon.
  void EndTurn();
  // Counts from nothing again.
  void Forget() { queued_ = 0; }

 private:
  [[nodiscard]] bool ReportAndAsk() const;

  double piece_;
  std::span<const Work> batch_;
  std::function<void()> wait_;
  PieceQueue* queue_;
  bool entered_ = false;
  double queued_ = 0;
};

}  // namespace sluice::cuda
