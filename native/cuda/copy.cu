#include <algorithm>
#include <cstdint>

#include "common/base/arithmetic.h"
#include "kernels/cuda/runtime/runtime.h"
#include "native/cuda/copy.h"

namespace sluice::native {
namespace {

constexpr int kCopyThreads = 128;
constexpr int kRowsOfThread = 4;  // Their loads are in flight together.
constexpr int kMostBlocksDown = 65535;

struct CopyJob {
  const std::byte* from;
  std::byte* to;
  Strides in;
  Strides out;
  int count;
  int height;
  std::int64_t width;
  int channels;
};

// Neighbouring threads take neighbouring columns, which suits planes and interleaved pixels alike.
template <class Word>
__global__ void __launch_bounds__(kCopyThreads) CopyKernel(const __grid_constant__ CopyJob job) {
  const std::int64_t x = std::int64_t{blockIdx.x} * kCopyThreads + threadIdx.x;
  if (x >= job.width) return;
  for (std::int64_t image = blockIdx.z; image < job.count; image += gridDim.z) {
    for (unsigned y = blockIdx.y * kRowsOfThread; y < job.height; y += gridDim.y * kRowsOfThread) {
      const auto offset = [&](const Strides& by) {
        return image * by.image + y * by.row + x * by.column;
      };
      const std::byte* from = job.from + offset(job.in);
      std::byte* to = job.to + offset(job.out);
      for (int c = 0; c < job.channels; ++c, from += job.in.channel, to += job.out.channel) {
        Word words[kRowsOfThread]{};
#pragma unroll
        for (int i = 0; i < kRowsOfThread; ++i) {
          if (y + i < job.height) words[i] = *reinterpret_cast<const Word*>(from + i * job.in.row);
        }
#pragma unroll
        for (int i = 0; i < kRowsOfThread; ++i) {
          if (y + i < job.height) *reinterpret_cast<Word*>(to + i * job.out.row) = words[i];
        }
      }
    }
  }
}

// The largest word, of up to 16 bytes, at which every row of both arrays starts and ends.
std::size_t WordOfRows(const ConstArrayView& from, const ConstArrayView& to) {
  std::uintptr_t bits = sizeof(uint4) | to.shape.row_bytes();
  for (const ConstArrayView& array : {from, to}) {
    bits |= reinterpret_cast<std::uintptr_t>(array.data);
    if (array.count > 1) bits |= array.strides.image;
    if (array.shape.height > 1) bits |= array.strides.row;
  }
  return bits & -bits;
}

auto* CopyKernelFor(std::size_t word) {
  if (word <= 2) return word == 1 ? &CopyKernel<std::uint8_t> : &CopyKernel<std::uint16_t>;
  if (word == 4) return &CopyKernel<std::uint32_t>;
  return word == 8 ? &CopyKernel<std::uint64_t> : &CopyKernel<uint4>;
}

}  // namespace

void CopyOnDevice(const ConstArrayView& from, const ArrayView& to, bool packed_rows,
                  cudaStream_t stream) {
  CopyJob job{static_cast<const std::byte*>(from.data),
              static_cast<std::byte*>(to.data),
              from.strides,
              to.strides,
              to.count,
              to.shape.height,
              to.shape.width,
              to.shape.channels};
  std::size_t word = SampleBytes(to.shape.type);
  if (packed_rows) {
    word = WordOfRows(from, to);
    job.in.column = job.out.column = static_cast<std::ptrdiff_t>(word);
    job.width = static_cast<std::int64_t>(to.shape.row_bytes() / word);
    job.channels = 1;
  }
  const dim3 grid(DivideUp(job.width, kCopyThreads),
                  std::min(DivideUp(job.height, kRowsOfThread), kMostBlocksDown),
                  std::min(job.count, kMostBlocksDown));
  CopyKernelFor(word)<<<grid, kCopyThreads, 0, stream>>>(job);
  cuda::Check(cudaGetLastError(), "launching a copy");
}

}  // namespace sluice::native
