#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

// Owners of the CUDA runtime's objects. Everything here throws Error.
namespace sluice::cuda {

// Throws kOutOfMemory or kDeviceFault, saying that it was `doing` this.
void Check(cudaError_t result, const char* doing);

// The GPU that this thread's calls go to.
void UseDevice(int device);
int CurrentDevice();
int DeviceAttribute(cudaDeviceAttr attribute);

// Queues a copy between host and device, either way.
void Copy(void* to, const void* from, std::size_t bytes, cudaStream_t stream);

// Sleeps until the work that is queued in `stream` is done.
void WaitFor(cudaStream_t stream);

// Owns a handle of the runtime, which `kDestroy` ends.
template <class Object, auto kDestroy>
struct Destroy {
  void operator()(Object* object) const { kDestroy(object); }
};
template <class Object, auto kDestroy>
using Owned = std::unique_ptr<Object, Destroy<Object, kDestroy>>;

class Event {
 public:
  // One that is not `timed` only orders work, and costs a stream less.
  explicit Event(bool timed);
  Event() : Event(true) {}

  void Record(cudaStream_t stream);
  // Sleeps rather than spins, as the codecs need the core.
  void Wait() const;
  [[nodiscard]] bool Done() const;
  // Holds back what is queued in `stream` from now on.
  void MakeWait(cudaStream_t stream) const;
  [[nodiscard]] double MillisecondsSince(const Event& earlier) const;

 private:
  Owned<CUevent_st, cudaEventDestroy> event_;
};

class Stream {
 public:
  Stream();

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  // Waits for its work, whether that fails or not.
  void Drain() const noexcept { cudaStreamSynchronize(get()); }

 private:
  Owned<CUstream_st, cudaStreamDestroy> stream_;
};

}  // namespace sluice::cuda
