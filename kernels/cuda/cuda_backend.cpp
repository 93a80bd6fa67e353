#include "kernels/cuda/cuda_backend.h"

#include <array>
#include <format>

#include "kernels/cuda/lane.h"
#include "kernels/cuda/linear/selection.h"
#include "kernels/cuda/runtime/runtime.h"
#include "kernels/effort.h"

namespace sluice {
namespace cuda {
namespace {

// About 10 ms for the fastest kernels, and under a second for the slowest.
constexpr double kBatchMultiplyAddsOfMultiprocessor = 1.5e9;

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
    return implementation == kAutomatic || FindImplementation(implementation) != nullptr;
  }
  // One each for upload, kernel and download, and as many that hand results on or are made ready.
  [[nodiscard]] int preferred_lanes() const override { return 6; }

  void Check(const Plan& plan) const override {
    if (plan.implementation == kAutomatic) return;
    for (const Pass& pass : plan.passes) {
      if (const auto* correlation = std::get_if<Correlation>(&pass.operation)) {
        Named(plan.implementation, *correlation, target_);
      }
    }
  }

  [[nodiscard]] WorkingMemory MemoryFor(const Work& work) const override {
    // It takes cuFFT to be there, which errs on the safe side and spares the caller the loading.
    return {.device_bytes = LaneBytes(work, options_, {target_.sm, target_.shared_bytes})};
  }
  [[nodiscard]] double BatchShare(const Work& work) const override {
    return GpuMultiplyAdds({*work.plan, work.input.shape}) /
           (kBatchMultiplyAddsOfMultiprocessor * commons_->device.multiprocessors);
  }
  [[nodiscard]] bool pins() const override { return commons_->device.registers_host_memory; }
  [[nodiscard]] std::shared_ptr<void> Pin(std::span<std::byte> memory) const override {
    UseDevice(options_.device);
    cuda::Check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterPortable),
                "pinning host memory");
    return {memory.data(), [device = options_.device](void* pinned) {
              cudaSetDevice(device);  // On any thread, which would otherwise start the first GPU.
              cudaHostUnregister(pinned);
            }};
  }
  [[nodiscard]] std::unique_ptr<Lane> MakeLane() override {
    return cuda::MakeLane(options_, *commons_);
  }

  // Asking about a stream can fail only with an error that has spoilt the whole context.
  [[nodiscard]] Status Health() const override {
    cudaError_t result = cudaSetDevice(options_.device);
    if (result == cudaSuccess) result = cudaStreamQuery(commons_->uploads.get());
    if (result == cudaSuccess || result == cudaErrorNotReady) return {};
    return {Reason::kDeviceFault,
            std::format("GPU {} has failed: {}", options_.device, cudaGetErrorString(result))};
  }

 private:
  // A GPU that is there may still be unusable: taken, full, or not one that this build has code
  // for.
  void TryOut() {
    Plan plan{.implementation = std::string(kAutomatic), .steps = 1};
    plan.Append(Pointwise{}, kInput, kInput);
    plan.passes.back().output_type = SampleType::kU8;
    std::array<std::byte, 2> pixels{};
    const Work work{&plan, {pixels.data(), {1, 1}}, {&pixels[1], {1, 1}}};
    try {
      UseDevice(options_.device);
      commons_ = std::make_unique<LaneCommons>(options_.attributes.value_or(CurrentAttributes()));
      if (!commons_->device.unified_addressing) {
        throw Error(Reason::kDeviceFault, "it does not share an address space with the host");
      }
      target_ = CurrentTarget(commons_->device);
      MakeLane()->Run({&work, 1}, Backlog::kNone);
    } catch (const Error& error) {
      throw Error(Reason::kDeviceFault, std::format("cannot use {}: {}", device(), error.what()));
    }
  }

  CudaOptions options_;
  cudaDeviceProp properties_{};
  Target target_;
  std::unique_ptr<LaneCommons> commons_;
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
