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
