#pragma once

#include <string>

#include "kernels/cuda/runtime/runtime.h"
#include "sluice/status.h"

namespace sluice::cuda {

// As that version of CUDA has it. It is asked of the runtime, so that nothing links the driver.
template <class Pointer>
Pointer DriverFunction(const char* name, unsigned version) {
  void* function = nullptr;
  Check(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault),
        "finding a driver function");
  if (function == nullptr)
    throw Error(Reason::kDeviceFault, std::string("the driver lacks ") + name);
  return reinterpret_cast<Pointer>(function);
}

}  // namespace sluice::cuda
