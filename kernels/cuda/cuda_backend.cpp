#include <array>
#include <atomic>
#include <format>

#include "kernels/backend.h"
#include "kernels/cuda/lane.h"
#include "kernels/cuda/runtime.h"
#include "kernels/cuda/selection.h"

namespace sluice {
namespace cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const CudaOptions& options) : options_(options) {
    const int count = CountCudaDevices();
    if (options.device >= count) {
      throw Error(Reason::kBadOption,
                  std::format("there is no GPU {}: this process sees {}", options.device, count));
    }
    cuda::Check(cudaGetDeviceProperties(&properties_, options.device), "no usable GPU");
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
    UseDevice(options_.device);
    void* memory = nullptr;
    cuda::Check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable), "pinning host memory");
    return {static_cast<std::byte*>(memory), cudaFreeHost};
  }
  [[nodiscard]] std::shared_ptr<void> Pin(std::span<std::byte> memory) const override {
    UseDevice(options_.device);
    cuda::Check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable),
                "pinning shared memory");
    return {memory.data(), cudaHostUnregister};
  }
  [[nodiscard]] std::unique_ptr<Lane> MakeLane() override {
    return cuda::MakeLane(options_, busy_lanes_);
  }

 private:
  // A GPU that is there may still be unusable: taken, full, or not one that this build has code
  // for.
  void TryOut() {
    const Plan plan{.implementation = "naive",
                    .passes = {{0, SampleType::kU8, SampleType::kU8,
                                Correlation{std::make_shared<Kernel>(Taps{1, 1, {1}})}}}};
    std::array<std::byte, 2> pixels{};
    const Work work{&plan, {pixels.data(), {1, 1}}, {&pixels[1], {1, 1}}};
    try {
      MakeLane()->Run({&work, 1});
    } catch (const Error& error) {
      throw Error(Reason::kDeviceFault, std::format("cannot use {}: {}", device(), error.what()));
    }
  }

  CudaOptions options_;
  cudaDeviceProp properties_{};
  std::atomic<int> busy_lanes_ = 0;
};

}  // namespace
}  // namespace cuda

int CountCudaDevices() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) throw Error(Reason::kDeviceFault, "no usable GPU: no NVIDIA driver is loaded");
  int count = 0;
  cuda::Check(cudaGetDeviceCount(&count), "no usable GPU");
  return count;
}

std::unique_ptr<Backend> MakeCudaBackend(const CudaOptions& options) {
  return std::make_unique<cuda::CudaBackend>(options);
}

}  // namespace sluice
