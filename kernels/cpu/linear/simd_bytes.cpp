#include "kernels/cpu/linear/simd_bytes.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/linear/simd_bytes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::Repartition<std::int16_t, Floats> kWords;
constexpr hn::Rebind<std::uint8_t, decltype(kWords)> kBytes;
using Words = hn::Vec<decltype(kWords)>;

// A vector of words is two of floats. Their order is that in which x86 unpacks, and packs again.
struct Halves {
  Vector lower;
  Vector upper;
};

// For a value that 32 bits hold. Highway's own spends two more instructions on those that they do
// not.
HWY_INLINE auto NearestInRange(Vector value) {
#if HWY_TARGET <= HWY_AVX2
  hn::Vec<hn::RebindToSigned<Floats>> nearest;
  asm("vcvtps2dq %1, %0" : "=v"(nearest.raw) : "v"(value.raw));
  return nearest;
#else
  return hn::NearestInt(value);
#endif
}

// Across, one instruction multiplies two words and adds the products.
template <int kSide, bool kOdd>
HWY_INLINE Halves SumAcross(const std::uint8_t* row, std::size_t stride, Words inner, Words outer) {
  const hn::RebindToSigned<Floats> wide;
  const auto at = [&](int j) HWY_ATTR {
    return hn::PromoteTo(kWords, hn::LoadU(kBytes, row + (kSide / 2 + j) * stride));
  };
  const auto both = [&](int j)
                        HWY_ATTR { return kOdd ? hn::Sub(at(j), at(-j)) : hn::Add(at(j), at(-j)); };
  auto lower = hn::WidenMulPairwiseAdd(wide, hn::InterleaveLower(kWords, at(0), both(1)), inner);
  auto upper = hn::WidenMulPairwiseAdd(wide, hn::InterleaveUpper(kWords, at(0), both(1)), inner);
  if constexpr (kSide == 5) {
    lower = hn::Add(
        lower, hn::WidenMulPairwiseAdd(wide, hn::InterleaveLower(kWords, both(2), both(2)), outer));
    upper = hn::Add(
        upper, hn::WidenMulPairwiseAdd(wide, hn::InterleaveUpper(kWords, both(2), both(2)), outer));
  }
  return {hn::ConvertTo(kFloats, lower), hn::ConvertTo(kFloats, upper)};
}

// Goes down a column of vectors. Each row is filtered once, and joins the sums that are under way.
template <int kSide, bool kOdd>
HWY_FLATTEN void Correlate(const ByteTaps taps, std::span<const std::uint8_t* const> rows,
                           std::size_t stride, std::size_t count,
                           std::span<std::uint8_t* const> out, const Prefetch& ahead) {
  const Words inner = hn::OddEven(hn::Set(kWords, taps.across[1]), hn::Set(kWords, taps.across[0]));
  const Words outer = hn::OddEven(hn::Zero(kWords), hn::Set(kWords, taps.across[2]));
  ForEachBlock<2 * kLanes>(count, ahead, [&](std::size_t x) HWY_ATTR {
    Halves sums[kSide];  // The first has one row so far, the second two, and so on.
    for (Halves& sum : sums) sum = {hn::Zero(kFloats), hn::Zero(kFloats)};
    const auto take = [&](const std::uint8_t* row) HWY_ATTR {
      const auto [lower, upper] = SumAcross<kSide, kOdd>(row + x, stride, inner, outer);
      HWY_UNROLL(8)
      for (int i = kSide - 1; i > 0; --i) {
        const Vector tap = hn::Set(kFloats, taps.down[i]);
        sums[i] = {hn::MulAdd(tap, lower, sums[i - 1].lower),
                   hn::MulAdd(tap, upper, sums[i - 1].upper)};
      }
      const Vector tap = hn::Set(kFloats, taps.down[0]);
      sums[0] = {hn::Mul(tap, lower), hn::Mul(tap, upper)};
    };
    HWY_UNROLL(8)
    for (int i = 0; i < kSide - 1; ++i) take(rows[i]);
    for (std::size_t i = 0; i < out.size(); ++i) {
      take(rows[kSide - 1 + i]);
      const auto [lower, upper] = sums[kSide - 1];
      const Words rounded =
          hn::ReorderDemote2To(kWords, NearestInRange(lower), NearestInRange(upper));
      hn::StoreU(hn::DemoteTo(kBytes, rounded), kBytes, out[i] + x);
    }
  });
}

}  // namespace

void CorrelateBytesHere(const ByteTaps& taps, std::span<const std::uint8_t* const> rows,
                        std::size_t stride, std::size_t count, std::span<std::uint8_t* const> out,
                        const Prefetch& ahead) {
  const auto three = taps.odd ? Correlate<3, true> : Correlate<3, false>;
  const auto five = taps.odd ? Correlate<5, true> : Correlate<5, false>;
  (taps.side == 3 ? three : five)(taps, rows, stride, count, out, ahead);
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(CorrelateBytesHere);

void CorrelateBytes(const ByteTaps& taps, std::span<const std::uint8_t* const> rows,
                    std::size_t stride, std::size_t count, std::span<std::uint8_t* const> out,
                    const Prefetch& ahead) {
  HWY_DYNAMIC_DISPATCH(CorrelateBytesHere)(taps, rows, stride, count, out, ahead);
}

}  // namespace sluice::cpu
#endif
