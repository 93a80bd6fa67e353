#include "kernels/cuda/runtime.h"

#include <cstdint>
#include <format>

#include "kernels/cuda/fft_plans.h"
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

Event::Event() {
  cudaEvent_t event = nullptr;
  Check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync), "creating a CUDA event");
  event_.reset(event, cudaEventDestroy);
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
  stream_.reset(stream, cudaStreamDestroy);
}

Workspace::Workspace() : fft_plans_(std::make_shared<FftPlans>()) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = CurrentDevice();
  cudaMemPool_t pool = nullptr;
  Check(cudaMemPoolCreate(&pool, &properties), "creating a GPU memory pool");
  pool_.reset(pool, cudaMemPoolDestroy);
  std::uint64_t retained = kRetainedBytes;
  Check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained),
        "sizing a GPU memory pool");
}

std::byte* Workspace::Allocate(std::size_t bytes) {
  void* memory = nullptr;
  std::size_t room = bytes + kAlignment;  // The pool promises only half of that alignment.
  Check(cudaMallocFromPoolAsync(&memory, room, pool_.get(), stream()), "allocating GPU memory");
  allocations_.push_back(memory);
  return static_cast<std::byte*>(std::align(kAlignment, bytes, memory, room));
}

std::byte* Workspace::UploadBytes(std::span<const std::byte> bytes) {
  std::byte* copy = Allocate(bytes.size());
  Check(cudaMemcpyAsync(copy, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream()),
        "uploading a table");
  return copy;
}

void Workspace::Release() noexcept {
  for (void* memory : allocations_) cudaFreeAsync(memory, stream());
  allocations_.clear();
  stream_.Drain();  // Only now does the pool return its excess.
  for (const auto& cleanup : cleanups_) cleanup();
  cleanups_.clear();
}

}  // namespace sluice::cuda
