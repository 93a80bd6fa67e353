#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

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

class FftPlans;

class Event {
 public:
  Event();

  void Record(cudaStream_t stream);
  // Sleeps rather than spins, as the codecs need the core.
  void Wait() const;
  [[nodiscard]] bool Done() const;
  // Holds back what is queued in `stream` from now on.
  void MakeWait(cudaStream_t stream) const;
  [[nodiscard]] double MillisecondsSince(const Event& earlier) const;

 private:
  std::shared_ptr<CUevent_st> event_;
};

class Stream {
 public:
  Stream();

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  // Waits for its work, whether that fails or not.
  void Drain() const noexcept { cudaStreamSynchronize(get()); }

 private:
  std::shared_ptr<CUstream_st> stream_;
};

// A stream, and the device memory of the work in it. Memory comes from a pool that keeps what it
// gets back, so the usual batch neither allocates nor makes other streams wait. For one thread.
class Workspace {
 public:
  static constexpr std::size_t kAlignment = 512;  // What a texture needs.

  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { Release(); }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  // For work in this stream, until Release. Aligned to kAlignment.
  std::byte* Allocate(std::size_t bytes);

  // A copy on the device. `values` may go when this returns.
  template <class T>
  T* Upload(const std::vector<T>& values) {
    return reinterpret_cast<T*>(UploadBytes(std::as_bytes(std::span(values))));
  }

  [[nodiscard]] FftPlans& fft_plans() const { return *fft_plans_; }

  // For what must last as long as the memory does.
  void OnRelease(std::function<void()> cleanup) { cleanups_.push_back(std::move(cleanup)); }

  // Waits for the stream, and takes back all that was allocated.
  void Release() noexcept;

 private:
  std::byte* UploadBytes(std::span<const std::byte> bytes);

  std::shared_ptr<CUmemPoolHandle_st> pool_;
  Stream stream_;
  std::shared_ptr<FftPlans> fft_plans_;
  std::vector<void*> allocations_;
  std::vector<std::function<void()>> cleanups_;
};

}  // namespace sluice::cuda
