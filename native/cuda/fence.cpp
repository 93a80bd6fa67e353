#include "native/cuda/fence.h"

#include "native/cuda/graph_capture.h"

namespace sluice::native {

Fence::Fence(int device) : device_(device), event_(std::make_shared<cuda::Event>(false)) {}

std::optional<Fence> Fence::After(int device, cudaStream_t stream) {
  const DeviceScope scope(device);
  if (IsCapturing(stream)) return std::nullopt;
  Fence fence(device);
  fence.event_->Record(stream);
  return fence;
}

bool Fence::Done() const {
  const DeviceScope scope(device_);
  const BesideCapture beside;
  return event_->Done();
}

void Fence::Wait() const {
  const DeviceScope scope(device_);
  const BesideCapture beside;
  event_->Wait();
}

void Fence::MakeWait(cudaStream_t stream) const {
  const DeviceScope scope(device_);
  event_->MakeWait(stream);
}

}  // namespace sluice::native
