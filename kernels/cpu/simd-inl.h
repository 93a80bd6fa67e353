// What the vector loops share. Highway includes this once for each instruction set.
#if defined(SLUICE_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SLUICE_SIMD_INL_H
#undef SLUICE_SIMD_INL_H
#else
#define SLUICE_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr std::size_t kLanes = hn::MaxLanes(kFloats);

// The nearest integer, half to even, or one that saturates to the same T. NaN becomes zero.
template <class T>
HWY_INLINE auto Nearest(Vector value) {
  if constexpr (std::is_signed_v<T>) {
    return hn::NearestInt(hn::IfThenZeroElse(hn::IsNaN(value), value));
  } else {
    // Adding 2^23 rounds, and leaves the integer in the low bits. Larger values set higher bits.
    const Vector shift = hn::Set(kFloats, 0x1p23F);
    const hn::RebindToSigned<Floats> wide;
    const Vector shifted = hn::Add(hn::MaxNumber(value, hn::Zero(kFloats)), shift);
    return hn::Sub(hn::BitCast(wide, shifted), hn::BitCast(wide, shift));
  }
}

// One full vector of T, from as many vectors of floats as that takes: `floats` gives each by its
// place, from `first`.
template <class T, class Lane = T, class Source>
HWY_INLINE auto Rounded(const Source& floats, std::size_t first = 0) {
  if constexpr (sizeof(Lane) == sizeof(float)) {
    return Nearest<T>(floats(first));
  } else {
    using Wider = hwy::MakeSigned<hwy::MakeWide<Lane>>;
    return hn::OrderedDemote2To(hn::Repartition<Lane, Floats>(), Rounded<T, Wider>(floats, first),
                                Rounded<T, Wider>(floats, first + sizeof(float) / sizeof(Wider)));
  }
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
