#pragma once

#include <algorithm>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/mark.h"
#include "server/pipeline/engine.h"
#include "tests/codecs/device/host_queue.h"
#include "tests/server/fake_codec.h"

// A "GPU" whose memory is the host's, and whose lanes are the CPU's.
namespace sluice::server {

class FakeDeviceMemory final : public DeviceMemory {
 public:
  explicit FakeDeviceMemory(int device) : device_(device) {}

  [[nodiscard]] int device() const override { return device_; }
  [[nodiscard]] std::size_t FreeBytes() const override { return 1024 * kMiB; }
  std::shared_ptr<std::byte[]> Allocate(std::size_t bytes) override {
    return std::make_unique_for_overwrite<std::byte[]>(bytes);
  }
  void Download(ConstImageView pixels, std::byte* host) override {
    std::copy_n(pixels.data, pixels.shape.bytes(), host);
  }
  std::unique_ptr<DeviceMarker> MakeMarker() override { return std::make_unique<HostMarker>(); }

 private:
  class HostMarker final : public DeviceMarker {
    void Fill(std::span<const ImageView> images) override {
      for (const ImageView& image : images) mark_.Fill({image.data, image.shape.bytes()});
    }
    std::vector<bool> FindUnwritten(std::span<const ImageView> images) override {
      std::vector<bool> unwritten;
      for (const ImageView& image : images) {
        unwritten.push_back(mark_.IsLeftIn({image.data, image.shape.bytes()}));
      }
      return unwritten;
    }

    Mark mark_ = Mark::Random();
  };

  int device_;
};

// It says that a lane takes an f32 copy of each image.
class FakeDeviceBackend final : public Backend {
 public:
  [[nodiscard]] std::string name() const override { return "fake-gpu"; }
  [[nodiscard]] std::string device() const override { return "none"; }
  [[nodiscard]] std::vector<std::string> implementations() const override {
    return {"auto", "fake"};
  }
  [[nodiscard]] bool Offers(const std::string& name) const override {
    return std::ranges::count(implementations(), name) > 0;
  }
  [[nodiscard]] int preferred_lanes() const override { return 2; }
  void Check(const Plan& /*plan*/) const override {}
  [[nodiscard]] WorkingMemory MemoryFor(const Work& work) const override {
    return {cpu_->MemoryFor(work).scratch_bytes, work.input.shape.samples() * sizeof(float)};
  }
  [[nodiscard]] std::unique_ptr<Lane> MakeLane() override {
    return std::make_unique<HostLane>(cpu_->MakeLane());
  }

 private:
  class HostLane final : public Lane {
   public:
    explicit HostLane(std::unique_ptr<Lane> cpu) : cpu_(std::move(cpu)) {}

    BatchOutcome Run(std::span<const Work> given, Backlog backlog) override {
      std::vector<Work> batch(given.begin(), given.end());
      for (Work& work : batch) work.input.space = work.output.space = MemorySpace::kHost;
      BatchOutcome outcome = cpu_->Run(batch, backlog);
      std::ranges::fill(outcome.implementations, "fake");
      return outcome;
    }

   private:
    std::unique_ptr<Lane> cpu_;
  };

  std::unique_ptr<Backend> cpu_ = MakeCpuBackend(std::make_shared<Cores>(1));
};

inline Processor FakeGpu(int device, std::vector<const codecs::DeviceCodec*> codecs) {
  return {std::make_unique<FakeDeviceBackend>(),
          std::make_unique<FakeDeviceMemory>(device),
          {std::move(codecs), [] { return std::make_unique<codecs::HostQueue>(); }}};
}

// A file of `pages` pages, in which every sample is `level`.
inline std::vector<std::uint8_t> FlatFile(const Shape& shape, int level, Format format,
                                          const codecs::Metadata& metadata = {}, int pages = 1) {
  std::vector pixels(shape.bytes(), static_cast<std::byte>(level));
  const codecs::ResultPage page{
      {pixels.data(), shape}, metadata, {shape, shape, ChannelLayout::Usual(shape.channels)}};
  return codecs::Encode(std::vector(pages, page), {format}).bytes;
}

}  // namespace sluice::server
