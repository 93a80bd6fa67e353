#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/runtime/runtime.h"

namespace sluice {
namespace {

class CudaMemory final : public DeviceMemory {
 public:
  explicit CudaMemory(int device) : device_(device) {}

  [[nodiscard]] int device() const override { return device_; }

  [[nodiscard]] std::size_t FreeBytes() const override {
    cuda::UseDevice(device_);
    std::size_t free = 0;
    std::size_t total = 0;
    cuda::Check(cudaMemGetInfo(&free, &total), "asking about the GPU's memory");
    return free;
  }

  [[nodiscard]] std::shared_ptr<std::byte[]> Allocate(std::size_t bytes) override {
    cuda::UseDevice(device_);
    void* memory = nullptr;
    cuda::Check(cudaMalloc(&memory, bytes), "allocating GPU memory");
    return {static_cast<std::byte*>(memory), [device = device_](void* allocated) {
              cudaSetDevice(device);  // On any thread, which would otherwise start the first GPU.
              cudaFree(allocated);
            }};
  }

  void Download(ConstImageView pixels, std::byte* host) override {
    cuda::UseDevice(device_);
    const cuda::Stream stream;
    cuda::Copy(host, pixels.data, pixels.shape.bytes(), stream.get());
    cuda::WaitFor(stream.get());
  }

  [[nodiscard]] std::unique_ptr<DeviceMarker> MakeMarker() override {
    return MakeCudaMarker(device_);
  }

 private:
  int device_;
};

}  // namespace

std::unique_ptr<DeviceMemory> MakeCudaMemory(int device) {
  return std::make_unique<CudaMemory>(device);
}

}  // namespace sluice
