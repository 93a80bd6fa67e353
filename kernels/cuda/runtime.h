#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

// Owners of the CUDA runtime's objects. Everything here throws Error.
namespace sluice::cuda {

// Throws kOutOfMemory or kDeviceFault, saying that it was `doing` this.
void Check(cudaError_t result, const char* doing);

class Event {
 public:
  Event();

  void Record(cudaStream_t stream);
  // Sleeps rather than spins, as the codecs need the core.
  void Wait() const;
  [[nodiscard]] double MillisecondsSince(const Event& earlier) const;

 private:
  std::shared_ptr<CUevent_st> event_;
};

// A stream, and the device memory of the work in it. Memory comes from a pool that keeps what it
// gets back, so the usual batch neither allocates nor makes other streams wait. For one thread.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { Release(); }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  // For work in this stream, until Release. Aligned to 256 bytes.
  std::byte* Allocate(std::size_t bytes);

  // A copy on the device. `values` may go when this returns.
  template <class T>
  const T* Upload(const std::vector<T>& values) {
    return reinterpret_cast<const T*>(UploadBytes(std::as_bytes(std::span(values))));
  }

  // Waits for the stream, and takes back all that was allocated.
  void Release() noexcept;

 private:
  const std::byte* UploadBytes(std::span<const std::byte> bytes);

  std::shared_ptr<CUmemPoolHandle_st> pool_;
  std::shared_ptr<CUstream_st> stream_;
  std::vector<void*> allocations_;
};

}  // namespace sluice::cuda
