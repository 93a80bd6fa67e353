#include "kernels/cuda/runtime/resident.h"

namespace sluice::cuda {

const float* Resident(const SharedTable& table, const Workspace& workspace) {
  const int device = CurrentDevice();
  return table.On(device, [&] {
    float* memory = nullptr;
    Check(cudaMalloc(reinterpret_cast<void**>(&memory), table.bytes()), "allocating a table");
    // A table may end on any thread. cudaFree waits for the kernels that still read it.
    std::shared_ptr<const float> copy(memory, [device](float* allocated) {
      int before = device;
      cudaGetDevice(&before);
      cudaSetDevice(device);
      cudaFree(allocated);
      if (before != device) cudaSetDevice(before);
    });
    Copy(memory, table.values().data(), table.bytes(), workspace.table_stream());
    WaitFor(workspace.table_stream());
    return copy;
  });
}

}  // namespace sluice::cuda
