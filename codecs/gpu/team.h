#pragma once

#include <cstdint>
#include <cstring>

#include "common/base/host_device.h"

// The codecs' kernels are written once, for a GPU and for the host. A team is a block of threads,
// called lanes. Each of its calls is one phase, which ends when every lane has done its part. Code
// between the calls runs on all lanes alike, and may not write to memory. The host runs the lanes
// in turn, so tests and fuzzers run the very same kernels without a GPU.
namespace sluice::codecs {

template <unsigned kSize>
class Team {
 public:
  SLUICE_HOST_DEVICE explicit Team(unsigned index) : index_(index) {}

  // Among the teams of its job.
  [[nodiscard]] SLUICE_HOST_DEVICE unsigned index() const { return index_; }

  // Calls `body` for each of 0 to count - 1, in no order.
  template <class Body>
  SLUICE_HOST_DEVICE void For(unsigned count, const Body& body) const {
#ifdef __CUDA_ARCH__
    for (unsigned i = threadIdx.x; i < count; i += kSize) body(i);
    __syncthreads();
#else
    while (count > 0) body(--count);  // Backwards, so that relying on an order fails here too.
#endif
  }

  template <class Body>
  SLUICE_HOST_DEVICE void Each(const Body& body) const {
#ifdef __CUDA_ARCH__
    body(threadIdx.x);
    __syncthreads();
#else
    For(kSize, body);
#endif
  }

  template <class Body>
  SLUICE_HOST_DEVICE void One(const Body& body) const {
    For(1, [&](unsigned /*lane*/) { body(); });
  }

  // For a shared value that the next phase may change.
  template <class T>
  [[nodiscard]] SLUICE_HOST_DEVICE T Read(const T& shared) const {
    const T copy = shared;
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
    return copy;
  }

  // Combines what `body` gives for each lane.
  template <class Body, class Combine>
  [[nodiscard]] SLUICE_HOST_DEVICE auto Reduce(const Body& body, const Combine& combine) const {
#ifdef __CUDA_ARCH__
    auto value = body(threadIdx.x);
    for (int step = kWarp / 2; step > 0; step /= 2) {
      value = combine(value, __shfl_xor_sync(~0U, value, step));
    }
    std::uint64_t* of_warps = OfWarps();
    if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = value;
    __syncthreads();
    using T = decltype(value);
    value = static_cast<T>(of_warps[0]);
    for (unsigned i = 1; i < kSize / kWarp; ++i)
      value = combine(value, static_cast<T>(of_warps[i]));
    __syncthreads();
#else
    auto value = body(kSize - 1);
    For(kSize - 1, [&](unsigned lane) { value = combine(value, body(lane)); });
#endif
    return value;
  }

  template <class Body>
  [[nodiscard]] SLUICE_HOST_DEVICE auto Sum(const Body& body) const {
    return Reduce(body, [](auto one, auto other) { return one + other; });
  }

  template <class Body>
  [[nodiscard]] SLUICE_HOST_DEVICE auto Min(const Body& body) const {
    return Reduce(body, [](auto one, auto other) { return one < other ? one : other; });
  }

  template <class Body>
  [[nodiscard]] SLUICE_HOST_DEVICE bool All(const Body& body) const {
#ifdef __CUDA_ARCH__
    return __syncthreads_and(body(threadIdx.x) ? 1 : 0) != 0;
#else
    return Min([&](unsigned lane) { return body(lane) ? 1U : 0U; }) == 1;
#endif
  }

  // Sets each lane's `before` to the sum of what `body` gives for the lanes before it, and returns
  // the sum for all.
  template <class Body>
  SLUICE_HOST_DEVICE std::uint32_t Scan(std::uint32_t* before, const Body& body) const {
    std::uint32_t total = 0;
#ifdef __CUDA_ARCH__
    const std::uint32_t own = body(threadIdx.x);
    std::uint32_t sum = own;
    for (unsigned step = 1; step < kWarp; step *= 2) {
      const std::uint32_t earlier = __shfl_up_sync(~0U, sum, step);
      if (threadIdx.x % kWarp >= step) sum += earlier;
    }
    std::uint64_t* of_warps = OfWarps();
    if (threadIdx.x % kWarp == kWarp - 1) of_warps[threadIdx.x / kWarp] = sum;
    __syncthreads();
    for (unsigned i = 0; i < kSize / kWarp; ++i) {
      if (i == threadIdx.x / kWarp) before[threadIdx.x] = total + sum - own;
      total += static_cast<std::uint32_t>(of_warps[i]);
    }
    __syncthreads();
#else
    Each([&](unsigned lane) { before[lane] = body(lane); });
    for (unsigned lane = 0; lane < kSize; ++lane) {
      total += before[lane];
      before[lane] = total - before[lane];
    }
#endif
    return total;
  }

 private:
  static constexpr unsigned kWarp = 32;
  static_assert(kSize % kWarp == 0);

#ifdef __CUDA_ARCH__
  __device__ static std::uint64_t* OfWarps() {
    __shared__ std::uint64_t values[kSize / kWarp];
    return values;
  }
#endif

  unsigned index_;
};

// For a word that several lanes, or several teams, change in one phase.
SLUICE_HOST_DEVICE inline void AddTo(std::uint32_t& word, std::uint32_t value) {
#ifdef __CUDA_ARCH__
  atomicAdd(&word, value);
#else
  word += value;
#endif
}

SLUICE_HOST_DEVICE inline void SetBits(std::uint32_t& word, std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  atomicOr(&word, bits);
#else
  word |= bits;
#endif
}

SLUICE_HOST_DEVICE inline void RaiseTo(std::uint32_t& word, std::uint32_t least) {
#ifdef __CUDA_ARCH__
  atomicMax(&word, least);
#else
  word = word < least ? least : word;
#endif
}

// The bits up to and with the highest that is set.
SLUICE_HOST_DEVICE inline unsigned BitWidth(std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return 32 - __clz(value);
#else
  return value == 0 ? 0 : 32 - __builtin_clz(value);
#endif
}

// The place of the lowest bit that is set, of which there is one.
SLUICE_HOST_DEVICE inline unsigned LowestBit(std::uint64_t value) {
#ifdef __CUDA_ARCH__
  return __ffsll(value) - 1;
#else
  return __builtin_ctzll(value);
#endif
}

SLUICE_HOST_DEVICE inline std::uint32_t ReverseBytes(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __byte_perm(word, 0, 0x0123);
#else
  return __builtin_bswap32(word);
#endif
}

// Four bytes at any address. It may read the aligned words around them, up to seven bytes on.
SLUICE_HOST_DEVICE inline std::uint32_t LoadWord(const std::uint8_t* bytes) {
#ifdef __CUDA_ARCH__
  const unsigned skew = reinterpret_cast<std::uintptr_t>(bytes) % 4;
  const auto* words = reinterpret_cast<const std::uint32_t*>(bytes - skew);
  return __funnelshift_r(words[0], words[1], 8 * skew);
#else
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
#endif
}

// The place of the first of some rising numbers that is above `value`, or else of the last.
constexpr unsigned FirstAbove(const std::uint32_t* numbers, unsigned count, std::uint32_t value) {
  unsigned first = 0;
  for (unsigned last = count - 1; first < last;) {
    const unsigned middle = (first + last) / 2;
    if (numbers[middle] <= value) {
      first = middle + 1;
    } else {
      last = middle;
    }
  }
  return first;
}

// By value, as device code cannot refer to a constant of the host's.
template <class T>
constexpr T Lesser(T one, T other) {
  return one < other ? one : other;
}

template <class T>
constexpr T Clamped(T value, T least, T most) {
  return value < least ? least : Lesser(value, most);
}

}  // namespace sluice::codecs

#ifdef __CUDA_ARCH__
#define SLUICE_UNROLL _Pragma("unroll")
#define SLUICE_ROLLED _Pragma("unroll 1")
#else
#define SLUICE_UNROLL
#define SLUICE_ROLLED
#endif
