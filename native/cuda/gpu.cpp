#include "native/cuda/gpu.h"

#include <format>
#include <map>
#include <mutex>

#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/runtime/driver.h"
#include "sluice/status.h"

namespace sluice::native {
namespace {

struct Driver {
  decltype(&cuCtxGetCurrent) get_context =
      cuda::DriverFunction<decltype(get_context)>("cuCtxGetCurrent", CUDA_VERSION);
  decltype(&cuCtxSetCurrent) set_context =
      cuda::DriverFunction<decltype(set_context)>("cuCtxSetCurrent", CUDA_VERSION);
  decltype(&cuCtxRecordEvent) record_all =
      cuda::DriverFunction<decltype(record_all)>("cuCtxRecordEvent", CUDA_VERSION);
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
