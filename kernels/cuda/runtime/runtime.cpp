#include "kernels/cuda/runtime/runtime.h"

#include <format>

#include "sluice/status.h"

namespace sluice::cuda {

void Check(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  throw Error(result == cudaErrorMemoryAllocation ? Reason::kOutOfMemory : Reason::kDeviceFault,
              std::format("{}: {}", doing, cudaGetErrorString(result)));
}

void UseDevice(int device) { Check(cudaSetDevice(device), "choosing a GPU"); }

int CurrentDevice() {
  int device = 0;
  Check(cudaGetDevice(&device), "finding the GPU");
  return device;
}

int DeviceAttribute(cudaDeviceAttr attribute) {
  int value = 0;
  Check(cudaDeviceGetAttribute(&value, attribute, CurrentDevice()), "asking about the GPU");
  return value;
}

void Copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream) {
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying an image");
}

void WaitFor(cudaStream_t stream) {
  Event done;
  done.Record(stream);
  done.Wait();
}

Event::Event(bool timed) {
  cudaEvent_t event = nullptr;
  Check(cudaEventCreateWithFlags(&event,
                                 cudaEventBlockingSync | (timed ? 0 : cudaEventDisableTiming)),
        "creating a CUDA event");
  event_.reset(event);
}

void Event::Record(cudaStream_t stream) {
  Check(cudaEventRecord(event_.get(), stream), "recording a CUDA event");
}

void Event::Wait() const { Check(cudaEventSynchronize(event_.get()), "running on the GPU"); }

bool Event::Done() const { return cudaEventQuery(event_.get()) != cudaErrorNotReady; }

void Event::MakeWait(cudaStream_t stream) const {
  Check(cudaStreamWaitEvent(stream, event_.get()), "ordering two CUDA streams");
}

double Event::MillisecondsSince(const Event& earlier) const {
  float milliseconds = 0;
  Check(cudaEventElapsedTime(&milliseconds, earlier.event_.get(), event_.get()), "timing the GPU");
  return milliseconds;
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a CUDA stream");
  stream_.reset(stream);
}

}  // namespace sluice::cuda
