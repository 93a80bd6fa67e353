// What the vector loops share. Highway includes this once for each instruction set.
#if defined(SLUICE_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SLUICE_SIMD_INL_H
#undef SLUICE_SIMD_INL_H
#else
#define SLUICE_SIMD_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr std::size_t kLanes = hn::MaxLanes(kFloats);

template <class T>
HWY_INLINE Vector LoadAsFloats(const T* samples) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadU(kFloats, samples);
  } else {
    const auto narrow = hn::LoadU(hn::Rebind<T, Floats>(), samples);
    return hn::ConvertTo(kFloats, hn::PromoteTo(hn::RebindToSigned<Floats>(), narrow));
  }
}

// The nearest integer, half to even, or one that saturates to the same T. NaN becomes zero.
template <class T>
HWY_INLINE auto Nearest(Vector value) {
  if constexpr (std::is_signed_v<T>) {
    return hn::NearestInt(hn::IfThenZeroElse(hn::IsNaN(value), value));
  } else {
    // Adding 2^23 rounds, and leaves the integer in the low bits. Larger values set higher bits.
    // On x86, Max gives its second operand for a NaN.
    const Vector shift = hn::Set(kFloats, 0x1p23F);
    const hn::RebindToSigned<Floats> wide;
    const Vector shifted = hn::Add(hn::Max(value, hn::Zero(kFloats)), shift);
    return hn::Sub(hn::BitCast(wide, shifted), hn::BitCast(wide, shift));
  }
}

// One full vector of T, from as many vectors of floats as that takes: `floats` gives each by its
// place.
template <class T, class Source>
HWY_INLINE auto Rounded(const Source& floats) {
  const hn::Repartition<T, Floats> narrow;
  if constexpr (sizeof(T) == 2) {
    return hn::OrderedDemote2To(narrow, Nearest<T>(floats(0)), Nearest<T>(floats(1)));
  } else {
    // x86 packs each 128 bits apart. One shuffle at the end puts the groups of four in order.
    static constexpr auto kOrder = [] {
      std::array<std::int32_t, kLanes> order{};
      for (std::size_t i = 0; i < kLanes; ++i) order[i] = i % (kLanes / 4) * 4 + i / (kLanes / 4);
      return order;
    }();
    const hn::RebindToSigned<Floats> wide;
    const auto words = [&](std::size_t first) HWY_ATTR {
      return hn::ReorderDemote2To(hn::Repartition<std::int16_t, Floats>(),
                                  Nearest<T>(floats(first)), Nearest<T>(floats(first + 1)));
    };
    const auto groups = hn::BitCast(wide, hn::ReorderDemote2To(narrow, words(0), words(2)));
    return hn::BitCast(narrow,
                       hn::TableLookupLanes(groups, hn::SetTableIndices(wide, kOrder.data())));
  }
}

// Smaller weights count as zero, as they near the denormals, which are slow.
constexpr float kMostHalvings = 86;

// Vectors that go through each stage together. One alone would wait for its own results.
template <int kCount>
struct Pack {
  Vector parts[kCount];
};

template <int kCount, class Function, class... Packs>
HWY_INLINE Pack<kCount> Each(const Function& function, const Packs&... packs) {
  Pack<kCount> result;
  HWY_UNROLL(4)
  for (int v = 0; v < kCount; ++v) result.parts[v] = function(packs.parts[v]...);
  return result;
}

// 2 to the power of -x, within 3e-6 of itself, or zero past kMostHalvings.
template <int kCount>
HWY_INLINE Pack<kCount> Halved(const Pack<kCount>& x) {
  // The subtraction rounds, and leaves the result's exponent in the low bits.
  const Vector shift = hn::Set(kFloats, 0x1.8p23F + 127);
  const auto shifted = Each<kCount>([&](Vector v) HWY_ATTR { return hn::Sub(shift, v); }, x);
  const auto rest = Each<kCount>(
      [&](Vector s, Vector v) HWY_ATTR { return hn::Sub(hn::Sub(shift, s), v); }, shifted, x);
  auto power = Each<kCount>([]() HWY_ATTR { return hn::Set(kFloats, 0.00957010F); });
  for (const float term : {0.05591786F, 0.24024745F, 0.69312181F, 0.99999926F}) {
    power = Each<kCount>([&](Vector p, Vector r)
                             HWY_ATTR { return hn::MulAdd(p, r, hn::Set(kFloats, term)); },
                         power, rest);
  }
  const auto scaled = [](Vector p, Vector s, Vector v) HWY_ATTR {
    const Vector whole =
        hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), s)));
    return hn::IfThenZeroElse(hn::Gt(v, hn::Set(kFloats, kMostHalvings)), hn::Mul(p, whole));
  };
  return Each<kCount>(scaled, power, shifted, x);
}

// Calls `work` with the start of each block. The last overlaps the one before, to end with the row.
template <std::size_t kSamples, class Work>
HWY_INLINE void ForEachBlock(std::size_t count, Prefetch ahead, const Work& work) {
  static_assert(kSamples <= kSlack);
  const std::size_t last = std::max(count, kSamples) - kSamples;
  std::size_t fetched = 0;
  for (std::size_t x = 0; x < count; x += kSamples) {
    for (; ahead.rows > 0 && fetched <= (x + kSamples) * ahead.sample_bytes;
         fetched += kCacheLine) {
      HWY_UNROLL(1)
      for (int row = 0; row < ahead.rows; ++row) {
        hwy::Prefetch(ahead.first + row * ahead.pitch + fetched);
      }
    }
    work(std::min(x, last));
  }
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
