#include "kernels/cuda/runtime.h"

#include <cstdint>
#include <format>

#include "sluice/status.h"

namespace sluice::cuda {
namespace {

// Enough for the usual batch and its intermediates. More goes back to the driver after its use.
constexpr std::uint64_t kRetainedBytes = std::uint64_t{512} << 20;

}  // namespace

void Check(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  throw Error(result == cudaErrorMemoryAllocation ? Reason::kOutOfMemory : Reason::kDeviceFault,
              std::format("{}: {}", doing, cudaGetErrorString(result)));
}

Event::Event() {
  cudaEvent_t event = nullptr;
  Check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync), "creating a CUDA event");
  event_.reset(event, cudaEventDestroy);
}

void Event::Record(cudaStream_t stream) {
  Check(cudaEventRecord(event_.get(), stream), "recording a CUDA event");
}

void Event::Wait() const { Check(cudaEventSynchronize(event_.get()), "running on the GPU"); }

double Event::MillisecondsSince(const Event& earlier) const {
  float milliseconds = 0;
  Check(cudaEventElapsedTime(&milliseconds, earlier.event_.get(), event_.get()), "timing the GPU");
  return milliseconds;
}

Workspace::Workspace() {
  cudaStream_t stream = nullptr;
  Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a CUDA stream");
  stream_.reset(stream, cudaStreamDestroy);

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  Check(cudaGetDevice(&properties.location.id), "finding the GPU");
  cudaMemPool_t pool = nullptr;
  Check(cudaMemPoolCreate(&pool, &properties), "creating a GPU memory pool");
  pool_.reset(pool, cudaMemPoolDestroy);
  std::uint64_t retained = kRetainedBytes;
  Check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained),
        "sizing a GPU memory pool");
}

std::byte* Workspace::Allocate(std::size_t bytes) {
  void* memory = nullptr;
  Check(cudaMallocFromPoolAsync(&memory, bytes, pool_.get(), stream()), "allocating GPU memory");
  allocations_.push_back(memory);
  return static_cast<std::byte*>(memory);
}

const std::byte* Workspace::UploadBytes(std::span<const std::byte> bytes) {
  std::byte* copy = Allocate(bytes.size());
  Check(cudaMemcpyAsync(copy, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream()),
        "uploading a table");
  return copy;
}

void Workspace::Release() noexcept {
  for (void* memory : allocations_) cudaFreeAsync(memory, stream());
  allocations_.clear();
  cudaStreamSynchronize(stream());  // Only now does the pool return its excess.
}

}  // namespace sluice::cuda
