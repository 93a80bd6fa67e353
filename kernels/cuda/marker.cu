// DeviceMarker: one launch fills many images, and one looks through them, at the speed of memory.

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/runtime/runtime.h"
#include "kernels/mark.h"

namespace sluice {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kBlocksForImage = 128;
constexpr std::size_t kImagesInLaunch = 128;

// A kernel's argument. The grid has a row of blocks for each image.
struct MarkedImages {
  std::uint64_t* words[kImagesInLaunch];
  std::size_t bytes[kImagesInLaunch];
};

__device__ std::size_t FirstWord() { return blockIdx.x * kThreads + threadIdx.x; }

__global__ void FillKernel(const __grid_constant__ MarkedImages images, const Mark mark) {
  std::uint64_t* words = images.words[blockIdx.y];
  const std::size_t count = images.bytes[blockIdx.y] / sizeof mark.word;
  for (std::size_t i = FirstWord(); i < count; i += kBlocksForImage * kThreads) {
    words[i] = mark.word;
  }
  if (FirstWord() < images.bytes[blockIdx.y] % sizeof mark.word) {
    reinterpret_cast<std::uint8_t*>(words + count)[FirstWord()] = 0;
  }
}

__global__ void FindKernel(const __grid_constant__ MarkedImages images, const Mark mark,
                           bool* found) {
  const std::uint64_t* words = images.words[blockIdx.y];
  const std::size_t count = images.bytes[blockIdx.y] / sizeof mark.word;
  bool left = false;
#pragma unroll 8
  for (std::size_t i = FirstWord(); i < count; i += kBlocksForImage * kThreads) {
    left |= __ldg(words + i) == mark.word;
  }
  if (__syncthreads_or(left ? 1 : 0) != 0 && threadIdx.x == 0) found[blockIdx.y] = true;
}

class CudaMarker final : public DeviceMarker {
 public:
  CudaMarker() {
    void* memory = nullptr;
    cuda::Check(cudaHostAlloc(&memory, kImagesInLaunch, cudaHostAllocDefault),
                "pinning host memory");
    found_.reset(static_cast<bool*>(memory));
  }

  void Fill(std::span<const ImageView> images) override {
    for (std::size_t first = 0; first < images.size(); first += kImagesInLaunch) {
      Run(FillKernel, images.subspan(first));
    }
  }

  std::vector<bool> FindUnwritten(std::span<const ImageView> images) override {
    std::vector<bool> unwritten;
    for (std::size_t first = 0; first < images.size(); first += kImagesInLaunch) {
      std::fill_n(found_.get(), kImagesInLaunch, false);
      const std::size_t count = Run(FindKernel, images.subspan(first), found_.get());
      unwritten.insert(unwritten.end(), found_.get(), found_.get() + count);
    }
    return unwritten;
  }

 private:
  // Runs the kernel on as many images as one launch takes, and returns their count.
  template <class... Arguments>
  std::size_t Run(void (*kernel)(MarkedImages, Mark, Arguments...),
                  std::span<const ImageView> images, Arguments... arguments) {
    const std::size_t count = std::min(images.size(), kImagesInLaunch);
    MarkedImages table{};
    for (std::size_t i = 0; i < count; ++i) {
      table.words[i] = reinterpret_cast<std::uint64_t*>(images[i].data);
      table.bytes[i] = images[i].shape.bytes();
    }
    kernel<<<dim3(kBlocksForImage, count), kThreads, 0, stream_.get()>>>(table, mark_,
                                                                         arguments...);
    cuda::Check(cudaGetLastError(), "launching a kernel");
    done_.Record(stream_.get());
    done_.Wait();
    return count;
  }

  Mark mark_ = Mark::Random();
  cuda::Stream stream_;
  cuda::Event done_;
  cuda::Owned<bool, cudaFreeHost> found_;  // The kernel writes there.
};

}  // namespace

std::unique_ptr<DeviceMarker> MakeCudaMarker(int device) {
  cuda::UseDevice(device);
  return std::make_unique<CudaMarker>();
}

}  // namespace sluice
