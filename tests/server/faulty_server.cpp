// sluice-server, with faults that an image's width sets off in the real back end.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>
#include <utility>
#include <vector>

#include "server/serve.h"

namespace sluice::server {
namespace {

enum FaultyWidth {
  kKillsServer = 6661,
  kBreaksDevice = 6662,     // For good. On a GPU, by a real illegal address.
  kNeverFits = 6663,        // The device runs out of memory.
  kFitsAlone = 6664,        // The same, but only in a batch with others.
  kHoldsLane = 6665,        // Until its stream ends.
  kHoldsLaneBriefly = 6666  // For three seconds.
};

class FaultyLane final : public Lane {
 public:
  // `broken` is null on a GPU, which keeps that state itself.
  FaultyLane(std::unique_ptr<Lane> real, std::atomic<bool>* broken)
      : real_(std::move(real)), broken_(broken) {}

  BatchOutcome Run(std::span<const Work> given, Backlog backlog) override {
    std::vector<Work> batch(given.begin(), given.end());
    for (Work& work : batch) Inject(work, batch.size());
    if (broken_ != nullptr && *broken_) throw Error(Reason::kDeviceFault, "injected fault");
    return real_->Run(batch, backlog);
  }

 private:
  void Inject(Work& work, std::size_t batch_size) {
    using std::chrono_literals::operator""ms;
    const int width = work.input.shape.width;
    if (width == kKillsServer) std::raise(SIGKILL);
    if (width == kNeverFits || (width == kFitsAlone && batch_size > 1)) {
      throw Error(Reason::kOutOfMemory, "injected shortage");
    }
    while (width == kHoldsLane && !work.cancelled()) std::this_thread::sleep_for(5ms);
    if (width == kHoldsLaneBriefly) std::this_thread::sleep_for(3000ms);
    if (width == kBreaksDevice && broken_ != nullptr) {
      *broken_ = true;
    } else if (width == kBreaksDevice) {
      work.input.data = reinterpret_cast<std::byte*>(512);  // NOLINT(performance-no-int-to-ptr)
      work.input.space = MemorySpace::kDevice;
    }
  }

  std::unique_ptr<Lane> real_;
  std::atomic<bool>* broken_;
};

class FaultyBackend final : public Backend {
 public:
  explicit FaultyBackend(std::unique_ptr<Backend> real) : real_(std::move(real)) {}

  std::string name() const override { return real_->name(); }
  std::string device() const override { return real_->device(); }
  std::vector<std::string> implementations() const override { return real_->implementations(); }
  bool Offers(const std::string& name) const override { return real_->Offers(name); }
  int preferred_lanes() const override { return real_->preferred_lanes(); }
  void Check(const Plan& plan) const override { real_->Check(plan); }
  WorkingMemory MemoryFor(const Work& work) const override { return real_->MemoryFor(work); }
  bool pins() const override { return real_->pins(); }
  std::shared_ptr<void> Pin(std::span<std::byte> memory) const override {
    return real_->Pin(memory);
  }
  std::unique_ptr<Lane> MakeLane() override {
    return std::make_unique<FaultyLane>(real_->MakeLane(), name() == "cuda" ? nullptr : &broken_);
  }
  Status Health() const override {
    return broken_ ? Status{Reason::kDeviceFault, "injected fault"} : real_->Health();
  }

 private:
  std::unique_ptr<Backend> real_;
  std::atomic<bool> broken_ = false;
};

void AddFaults(Processor& processor) {
  processor.backend = std::make_unique<FaultyBackend>(std::move(processor.backend));
}

}  // namespace
}  // namespace sluice::server

int main(int argc, char** argv) {
  return sluice::server::Serve(argc, argv, sluice::server::AddFaults);
}
