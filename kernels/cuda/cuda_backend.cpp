#include <array>
#include <format>

#include "kernels/backend.h"
#include "kernels/cuda/program.h"
#include "kernels/cuda/runtime.h"
#include "kernels/cuda/selection.h"

namespace sluice {
namespace cuda {
namespace {

constexpr int kDevice = 0;

class CudaLane final : public Lane {
 public:
  BatchOutcome Run(std::span<const Work> batch) override {
    try {
      BatchOutcome outcome = Filter(batch);
      workspace_.Release();
      return outcome;
    } catch (...) {
      workspace_.Release();  // No copy may still be touching the images.
      throw;
    }
  }

 private:
  BatchOutcome Filter(std::span<const Work> batch) {
    marks_[0].Record(workspace_.stream());  // Preparing the batch counts as part of its upload.
    const Program program(batch, workspace_);
    program.Upload();
    marks_[1].Record(workspace_.stream());
    program.Run();
    marks_[2].Record(workspace_.stream());
    program.Download();
    marks_[3].Record(workspace_.stream());
    marks_[3].Wait();

    // The GPU gives durations; the end of the wait ties them to the host's clock.
    const Clock::time_point end = Clock::now();
    BatchOutcome outcome = program.Outcome();
    for (const Stage stage : {Stage::kUpload, Stage::kKernel, Stage::kDownload}) {
      const std::size_t index = outcome.spans.size();
      outcome.spans.push_back({.stage = stage,
                               .start = end - Between(index, 3),
                               .duration = Between(index, index + 1),
                               .device = kDevice});
    }
    return outcome;
  }

  [[nodiscard]] std::chrono::nanoseconds Between(std::size_t first, std::size_t last) const {
    return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double, std::milli>(
        marks_.at(last).MillisecondsSince(marks_.at(first))));
  }

  Workspace workspace_;
  std::array<Event, 4> marks_;
};

class CudaBackend final : public Backend {
 public:
  CudaBackend() {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0) throw Error(Reason::kDeviceFault, "no usable GPU: no NVIDIA driver is loaded");
    int count = 0;
    cuda::Check(cudaGetDeviceCount(&count), "no usable GPU");
    cuda::Check(cudaGetDeviceProperties(&properties_, kDevice), "no usable GPU");
    TryOut();
  }

  [[nodiscard]] std::string name() const override { return "cuda"; }
  [[nodiscard]] std::string device() const override {
    return std::format("{} (sm_{}{}, {} MiB)", static_cast<const char*>(properties_.name),
                       properties_.major, properties_.minor, properties_.totalGlobalMem >> 20);
  }
  [[nodiscard]] std::vector<std::string> implementations() const override {
    return ImplementationNames();
  }
  [[nodiscard]] bool Offers(const std::string& implementation) const override {
    return IsImplementation(implementation);
  }
  // One each for upload, kernel and download, and one that is being made ready.
  [[nodiscard]] int preferred_lanes() const override { return 4; }

  void Check(const Plan& plan) const override {
    if (plan.implementation == "auto") return;
    for (const Pass& pass : plan.passes) {
      if (const auto* correlation = std::get_if<Correlation>(&pass.operation)) {
        Named(plan.implementation, *correlation);
      }
    }
  }

  [[nodiscard]] std::size_t ScratchBytes(const Plan& /*plan*/,
                                         const Shape& /*input*/) const override {
    return 0;
  }
  [[nodiscard]] std::shared_ptr<std::byte[]> AllocateHost(std::size_t bytes) const override {
    void* memory = nullptr;
    cuda::Check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable), "pinning host memory");
    return {static_cast<std::byte*>(memory), cudaFreeHost};
  }
  [[nodiscard]] std::shared_ptr<void> Pin(std::span<std::byte> memory) const override {
    cuda::Check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable),
                "pinning shared memory");
    return {memory.data(), cudaHostUnregister};
  }
  [[nodiscard]] std::unique_ptr<Lane> MakeLane() override { return std::make_unique<CudaLane>(); }

 private:
  // A GPU that is there may still be unusable: taken, full, or not one that this build has code
  // for.
  void TryOut() const {
    const Plan plan{.implementation = "naive",
                    .passes = {{0, SampleType::kU8, SampleType::kU8,
                                Correlation{std::make_shared<Kernel>(Taps{1, 1, {1}})}}}};
    std::array<std::byte, 2> pixels{};
    const Work work{&plan, {pixels.data(), {1, 1}}, {&pixels[1], {1, 1}}};
    try {
      CudaLane().Run({&work, 1});
    } catch (const Error& error) {
      throw Error(Reason::kDeviceFault, std::format("cannot use {}: {}", device(), error.what()));
    }
  }

  cudaDeviceProp properties_{};
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Backend> MakeCudaBackend() { return std::make_unique<cuda::CudaBackend>(); }

}  // namespace sluice
