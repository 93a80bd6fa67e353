#include <algorithm>

#include "native/host.h"
#include "native/loader/worker.h"

namespace sluice::native {
namespace {

class HostWorker final : public Worker {
 public:
  [[nodiscard]] std::shared_ptr<void> AllocateBatch(std::size_t bytes) override {
    return std::make_shared_for_overwrite<double[]>(bytes / sizeof(double) + 1);
  }
  // Few enough that their pixels stay near a cache, and enough for the cores to share.
  [[nodiscard]] double GroupShare(const Image& image) const override {
    return std::max(1.0 / 32, static_cast<double>(image.pixels.shape.bytes()) / (256 << 20));
  }

  void Decode(std::span<Image* const> /*group*/) override {}
  [[nodiscard]] std::byte* Allocate(std::size_t bytes) override { return memory_.Allocate(bytes); }
  void Filter(std::span<Work> batch) override { FilterOnHost(batch); }
  void Copy(const ArrayCopy& copy) override { CopyOnHost(copy); }
  void EndGroup() override { memory_ = {}; }

 private:
  HostMemory memory_;
};

}  // namespace

std::unique_ptr<Worker> MakeHostWorker() { return std::make_unique<HostWorker>(); }

}  // namespace sluice::native
