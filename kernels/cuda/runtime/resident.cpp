#include "kernels/cuda/runtime/resident.h"

namespace sluice::cuda {

std::shared_ptr<float> AllocateResident(std::size_t bytes) {
  float* memory = nullptr;
  Check(cudaMalloc(reinterpret_cast<void**>(&memory), bytes), "allocating a table");
  // cudaFree waits for the kernels that still read it.
  return {memory, [device = CurrentDevice()](float* allocated) {
            int before = device;
            cudaGetDevice(&before);
            cudaSetDevice(device);
            cudaFree(allocated);
            if (before != device) cudaSetDevice(before);
          }};
}

const float* Resident(const SharedTable& table, const Workspace& workspace) {
  return table.On(CurrentDevice(), [&] {
    const std::shared_ptr<float> copy = AllocateResident(table.bytes());
    Copy(copy.get(), table.values().data(), table.bytes(), workspace.table_stream());
    WaitFor(workspace.table_stream());
    return copy;
  });
}

}  // namespace sluice::cuda
