#include "native/cuda/gpu.h"

#include <format>
#include <map>
#include <mutex>

#include "kernels/cuda/cuda_backend.h"
#include "sluice/status.h"

namespace sluice::native {
namespace {

// Asked of the runtime, so that the library does not link the driver.
template <class Function>
Function* DriverFunction(const char* name) {
  void* function = nullptr;
  cuda::Check(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault),
              "finding a driver function");
  if (function == nullptr)
    throw Error(Reason::kDeviceFault, std::format("the driver lacks {}", name));
  return reinterpret_cast<Function*>(function);
}

struct Driver {
  decltype(cuCtxGetCurrent)* get_context =
      DriverFunction<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(cuCtxSetCurrent)* set_context =
      DriverFunction<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  decltype(cuCtxRecordEvent)* record_all =
      DriverFunction<decltype(cuCtxRecordEvent)>("cuCtxRecordEvent");
};

const Driver& TheDriver() {
  static const Driver driver;
  return driver;
}

}  // namespace

// The pools keep little, as a framework beside them may want the rest.
Gpu::Gpu()
    : index_(cuda::CurrentDevice()),
      attributes_(cuda::CurrentAttributes()),
      pool_(attributes_, attributes_.memory_bytes / 12),
      table_pool_(attributes_, std::size_t{64} << 20) {
  TheDriver().get_context(&context_);
}

Gpu& Gpu::Current() {
  static std::mutex mutex;
  static auto& known = *new std::map<int, Gpu*>;  // Never destroyed, as the runtime may end first.
  const int device = cuda::CurrentDevice();
  const std::scoped_lock lock(mutex);
  Gpu*& gpu = known[device];
  if (gpu == nullptr) {
    const BesideCapture beside;
    gpu = new Gpu;
  }
  return *gpu;
}

void Gpu::OrderFreesAfterAllWork() const {
  cudaEvent_t event = nullptr;
  cuda::Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating a CUDA event");
  const cuda::Owned<CUevent_st, cudaEventDestroy> owner(event);
  if (TheDriver().record_all(context_, event) != CUDA_SUCCESS) {
    throw Error(Reason::kDeviceFault, "cannot record the GPU's work");
  }
  cuda::Check(cudaStreamWaitEvent(frees(), event), "ordering two CUDA streams");
}

DeviceScope::DeviceScope(int device) {
  static const int count = CountCudaDevices();
  if (device < 0 || device >= count) {
    throw Error(Reason::kBadOption,
                std::format("there is no GPU {}: this process sees {}", device, count), "device");
  }
  // The context is put back, not the device, as choosing a device would start a context on it.
  TheDriver().get_context(&before_);
  if (before_ != nullptr && cuda::CurrentDevice() == device) return;
  cuda::UseDevice(device);
  if (before_ != nullptr) restore_ = TheDriver().set_context;
}

DeviceScope::~DeviceScope() {
  if (restore_ != nullptr) restore_(before_);
}

BesideCapture::BesideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

BesideCapture::~BesideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

}  // namespace sluice::native
