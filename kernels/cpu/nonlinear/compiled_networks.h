#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "kernels/cpu/nonlinear/simd_median.h"

namespace sluice::cpu {

// A MedianNetwork that is known at compile time.
struct CompiledNetwork {
  std::array<NetworkStep, 1024> steps{};
  std::size_t count = 0;
  int slots = 0;
};

// Building one takes the compiler seconds, so all instruction sets share these.
template <int kSide>
inline constexpr CompiledNetwork kCompiledNetwork = [] {
  const MedianNetwork network = MedianNetworkBuilder::Build(kSide, kSide, kCompiledOutputs);
  CompiledNetwork compiled{.count = network.steps.size(), .slots = network.slots};
  std::ranges::copy(network.steps, compiled.steps.begin());
  return compiled;
}();

}  // namespace sluice::cpu
