#pragma once

#include <algorithm>
#include <atomic>
#include <semaphore>

#include "kernels/backend.h"

namespace sluice::server {

// One lane that copies its inputs, and runs a batch only when the test lets it.
class FakeBackend final : public Backend {
 public:
  // As an image's first sample, these fail its whole batch, or that image alone.
  static constexpr std::byte kFailsBatch{254};
  static constexpr std::byte kFailsAlone{255};

  std::counting_semaphore<> started{0};  // Gains one as each batch reaches the lane.
  std::counting_semaphore<> allowed{0};  // Each batch then takes one.
  std::atomic<int> images_run = 0;

  [[nodiscard]] std::string name() const override { return "fake"; }
  [[nodiscard]] std::string device() const override { return "none"; }
  [[nodiscard]] std::vector<std::string> implementations() const override { return {"auto"}; }
  [[nodiscard]] bool Offers(const std::string& implementation) const override {
    return implementation == "auto";
  }
  [[nodiscard]] int preferred_lanes() const override { return 1; }
  void Check(const Plan& /*plan*/) const override {}
  [[nodiscard]] WorkingMemory MemoryFor(const Work& /*work*/) const override { return {}; }
  [[nodiscard]] std::unique_ptr<Lane> MakeLane() override {
    return std::make_unique<CopyingLane>(*this);
  }

 private:
  class CopyingLane final : public Lane {
   public:
    explicit CopyingLane(FakeBackend& backend) : backend_(backend) {}

    BatchOutcome Run(std::span<const Work> batch, Backlog /*backlog*/) override {
      backend_.started.release();
      backend_.allowed.acquire();
      BatchOutcome outcome;
      for (std::size_t index = 0; index < batch.size(); ++index) {
        const ConstImageView& input = batch[index].input;
        ++backend_.images_run;
        if (*input.data == kFailsBatch) throw Error(Reason::kDeviceFault, "the lane failed");
        if (*input.data == kFailsAlone) outcome.failures[index] = {Reason::kBadOption, "refused"};
        std::copy_n(input.data, input.shape.bytes(), batch[index].output.data);
      }
      return outcome;
    }

   private:
    FakeBackend& backend_;
  };
};

}  // namespace sluice::server
