#include "kernels/cuda/pacer.h"

#include <chrono>
#include <utility>

namespace sluice::cuda {
namespace {

// The slowest multiprocessor issues for 64 threads in a cycle, at about 1.25 GHz.
constexpr double kLeastLoadInSecond = 64 * 1.25e9;
constexpr double kPieceSeconds = 0.05;
// A display cannot redraw during a piece.
constexpr double kPieceSecondsWithWatchdog = 0.025;
constexpr double kLoadOfLaunching = 10e-6 * kLeastLoadInSecond;

constexpr std::chrono::milliseconds kAskingPeriod{20};

}  // namespace

double PieceLoad(const DeviceAttributes& device) {
  return kLeastLoadInSecond * (device.watchdog ? kPieceSecondsWithWatchdog : kPieceSeconds);
}

bool PieceQueue::Enter(const void* who, const std::function<bool()>& give_up) {
  std::unique_lock lock(mutex_);
  line_.push_back(who);
  while (!changed_.wait_for(lock, kAskingPeriod, [&] { return line_.front() == who; })) {
    lock.unlock();
    if (give_up()) return false;
    lock.lock();
  }
  return true;
}

void PieceQueue::Leave(const void* who) {
  const std::scoped_lock lock(mutex_);
  line_.remove(who);
  changed_.notify_all();
}

Pacer::Pacer(const DeviceAttributes& device, std::span<const Work> batch,
             std::function<void()> wait, PieceQueue* queue)
    : piece_(PieceLoad(device)), batch_(batch), wait_(std::move(wait)), queue_(queue) {}

void Pacer::Admit(double load) {
  load += kLoadOfLaunching;
  if (waits() && queued_ > 0 && queued_ + load > piece_) {
    wait_();
    queued_ = 0;
    EndTurn();
    Checkpoint();
    entered_ = queue_ != nullptr;
    if (entered_ && !queue_->Enter(this, [this] { return ReportAndAsk(); })) throw Abandoned();
  }
  queued_ += load;
}

void Pacer::Checkpoint() const {
  if (ReportAndAsk()) throw Abandoned();
}

void Pacer::EndTurn() {
  if (std::exchange(entered_, false)) queue_->Leave(this);
}

bool Pacer::ReportAndAsk() const {
  batch_.front().on_progress();
  return IsAbandoned(batch_);
}

}  // namespace sluice::cuda
