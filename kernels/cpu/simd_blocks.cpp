#include "kernels/cpu/simd_blocks.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd_blocks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

// Calls `average(from, to)` for each `at_once` results. It may read a pixel's vector past its
// blocks, so the last call has a copy of them.
template <class Average>
HWY_INLINE void ForEachGroup(const float* pixels, std::size_t channels, std::size_t block,
                             std::size_t at_once, std::size_t count, float* out,
                             const Average& average) {
  const std::size_t samples = channels * block;
  std::size_t x = 0;
  for (; x + at_once < count; x += at_once) average(pixels + x * samples, out + x * channels);
  std::array<float, (kLongestBlock + 1) * kMostBlockChannels> last{};
  std::copy_n(pixels + x * samples, (count - x) * samples, last.begin());
  average(last.data(), out + x * channels);
}

// One channel, with a result in each lane.
template <int kBlock>
HWY_FLATTEN void AverageGrey(const float* pixels, std::size_t count, float* out) {
  static_assert(kBlock * kLanes <= std::size_t{kLongestBlock} * kMostBlockChannels);
  ForEachGroup(pixels, 1, kBlock, kLanes, count, out, [](const float* from, float* to) HWY_ATTR {
    Vector parts[4];
    if constexpr (kBlock == 2) hn::LoadInterleaved2(kFloats, from, parts[0], parts[1]);
    if constexpr (kBlock == 3) hn::LoadInterleaved3(kFloats, from, parts[0], parts[1], parts[2]);
    if constexpr (kBlock == 4)
      hn::LoadInterleaved4(kFloats, from, parts[0], parts[1], parts[2], parts[3]);
    const Vector weight = hn::Set(kFloats, 1.0F / kBlock);
    Vector sum = hn::Mul(parts[0], weight);
    for (int i = 1; i < kBlock; ++i) sum = hn::MulAdd(parts[i], weight, sum);
    hn::StoreU(sum, kFloats, to);
  });
}

// A channel in each lane. The next result overwrites what the spare lanes have stored.
HWY_INLINE void AveragePixels(const float* pixels, std::size_t channels, std::size_t block,
                              std::size_t count, float* out) {
  const hn::CappedTag<float, kMostBlockChannels> lanes;
  const auto weight = hn::Set(lanes, 1.0F / static_cast<float>(block));
  ForEachGroup(pixels, channels, block, 1, count, out, [&](const float* from, float* to) HWY_ATTR {
    for (std::size_t c = 0; c < channels; c += hn::Lanes(lanes)) {
      auto sum = hn::Mul(hn::LoadU(lanes, from + c), weight);
      for (std::size_t i = 1; i < block; ++i)
        sum = hn::MulAdd(hn::LoadU(lanes, from + i * channels + c), weight, sum);
      hn::StoreU(sum, lanes, to + c);
    }
  });
}

}  // namespace

HWY_FLATTEN void AverageBlocksHere(const float* pixels, int channels, int block, std::size_t count,
                                   float* out) {
  if (channels == 1 && block == 2) return AverageGrey<2>(pixels, count, out);
  if (channels == 1 && block == 3) return AverageGrey<3>(pixels, count, out);
  if (channels == 1 && block == 4) return AverageGrey<4>(pixels, count, out);
  // The usual cases have their loops unrolled.
  if (channels == 3 && block == 2) return AveragePixels(pixels, 3, 2, count, out);
  if (channels == 3 && block == 3) return AveragePixels(pixels, 3, 3, count, out);
  AveragePixels(pixels, channels, block, count, out);
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(AverageBlocksHere);

void AverageBlocks(const float* pixels, int channels, int block, std::size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(AverageBlocksHere)(pixels, channels, block, count, out);
}

}  // namespace sluice::cpu
#endif
