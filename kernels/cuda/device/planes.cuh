#pragma once

#include <cuda_pipeline.h>

#include "kernels/cuda/device/samples.cuh"

// A plane is one channel of a tile and its halo, as floats in shared memory.
namespace sluice::cuda {

// A warp covers a row of a tile, with a vector of four floats in each thread.
constexpr int kTileWidth = 4 * kWarp;

// A pitch at which eight lanes, each reading 16 bytes from a row of its own, meet no bank twice.
constexpr int OddPitch(int floats) { return floats | 4; }

// In a block that is a warp wide.
__device__ inline unsigned ThreadIndex() { return threadIdx.y * kWarp + threadIdx.x; }

// Grey floats whose rows all start on 16 bytes can be moved four at a time.
__device__ inline bool IsVectorPlane(const DeviceBatch& batch, const Tile& tile, SampleType type) {
  return type == SampleType::kF32 && batch.channels == 1 && tile.width % 4 == 0;
}

__device__ __forceinline__ unsigned SharedAddress(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Hides where a value came from. Left to itself, the compiler saves a register by working an
// address out anew from the thread's index wherever it is used, inner loops included.
__device__ __forceinline__ void KeepInRegister(unsigned& value) { asm volatile("" : "+r"(value)); }

// `count` steps of `bytes` further on in global memory. Said so, it is addressed in fewer
// instructions.
template <class T>
__device__ __forceinline__ T* Advance(T* pointer, unsigned count, unsigned bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
  T* moved = reinterpret_cast<T*>(reinterpret_cast<Byte*>(pointer) + std::uint64_t{count} * bytes);
  __builtin_assume(__isGlobal(moved));
  return moved;
}

// cp.async takes the data to shared memory without passing through a register, so a thread has all
// its loads in flight at once. The hint has L2 fetch whole 256-byte lines: else the 16 bytes of
// halo at either end of a row cost a DRAM access of their own.
__device__ __forceinline__ void CopyVectorIf(bool wanted, void* to, const void* from) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global.L2::256B [%0], [%1], 16; "
      "}"
      :
      : "r"(SharedAddress(to)), "l"(from), "r"(static_cast<int>(wanted)));
#else
  if (wanted) __pipeline_memcpy_async(to, from, sizeof(float4));
#endif
}

// Reads kCount floats of shared memory, a multiple of four, from a 16-byte boundary. It is volatile
// because a vector that is only partly used would be split into loads that take longer than it
// does.
template <int kCount>
__device__ __forceinline__ void ReadVectors(unsigned address, float (&values)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; i += 4) {
    asm volatile("ld.volatile.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(values[i]), "=f"(values[i + 1]), "=f"(values[i + 2]), "=f"(values[i + 3])
                 : "r"(address + 4 * i)
                 : "memory");
  }
}

template <int kCount>
__device__ __forceinline__ void ReadVectors(const float* from, float (&values)[kCount]) {
  ReadVectors(SharedAddress(from), values);
}

__device__ __forceinline__ void WriteVector(float* to, const float* values) {
  *reinterpret_cast<float4*>(to) = {values[0], values[1], values[2], values[3]};
}

}  // namespace sluice::cuda
