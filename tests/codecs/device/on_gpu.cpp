#include "kernels/cuda/runtime/runtime.h"
#include "tests/codecs/device/support.h"
#include "tests/gpu.h"

namespace sluice::codecs {

void OpenTestDevice(std::optional<TestDevice>& device) {
  SKIP_WITHOUT_GPU();
  device.emplace(MakeCudaQueue(0), [](std::size_t bytes) {
    void* memory = nullptr;
    cuda::Check(cudaMalloc(&memory, bytes), "allocating GPU memory");
    return std::shared_ptr<std::byte[]>(static_cast<std::byte*>(memory), cudaFree);
  });
}

}  // namespace sluice::codecs
