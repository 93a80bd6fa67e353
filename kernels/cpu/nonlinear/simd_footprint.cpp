#include "kernels/cpu/nonlinear/simd_footprint.h"

#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/nonlinear/simd_footprint.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

constexpr int kTogether = 4;  // Vectors that share the load of a place.

// For kTogether vectors from x.
template <class Key, class Keys>
HWY_INLINE void CountBelow(std::span<const Key* const> places, std::size_t x, const Keys* limits,
                           Keys* counts) {
  const hn::Repartition<Key, Floats> tag;
  for (int v = 0; v < kTogether; ++v) counts[v] = hn::Zero(tag);
  for (const Key* place : places) {
    HWY_UNROLL(4)
    for (int v = 0; v < kTogether; ++v) {
      const auto below = hn::Lt(hn::LoadU(tag, place + x + v * hn::MaxLanes(tag)), limits[v]);
      counts[v] = hn::Sub(counts[v], hn::VecFromMask(tag, below));
    }
  }
}

}  // namespace

template <class Key>
void ExtremeKeysHere(std::span<const Key* const> places, bool maximum, std::size_t count,
                     Key* out) {
  const hn::Repartition<Key, Floats> tag;
  for (std::size_t x = 0; x < count; x += hn::MaxLanes(tag)) {
    auto best = hn::LoadU(tag, places.front() + x);
    for (const Key* place : places) {
      const auto keys = hn::LoadU(tag, place + x);
      best = maximum ? hn::Max(best, keys) : hn::Min(best, keys);
    }
    hn::StoreU(best, tag, out + x);
  }
}

template <class Key>
void CountKeysBelowHere(std::span<const Key* const> places, Key limit, std::size_t count,
                        Key* out) {
  const hn::Repartition<Key, Floats> tag;
  hn::Vec<decltype(tag)> limits[kTogether];
  hn::Vec<decltype(tag)> counts[kTogether];
  for (auto& each : limits) each = hn::Set(tag, limit);
  for (std::size_t x = 0; x < count; x += kTogether * hn::MaxLanes(tag)) {
    CountBelow(places, x, limits, counts);
    for (int v = 0; v < kTogether; ++v) hn::StoreU(counts[v], tag, out + x + v * hn::MaxLanes(tag));
  }
}

template <class Key>
void SelectKeysHere(std::span<const Key* const> places, const Key* ranks, int bits,
                    std::size_t count, Key* out) {
  const hn::Repartition<Key, Floats> tag;
  constexpr std::size_t kStep = hn::MaxLanes(tag);
  static_assert(kTogether * kStep <= kSlack);
  hn::Vec<decltype(tag)> guesses[kTogether];
  hn::Vec<decltype(tag)> counts[kTogether];
  for (std::size_t x = 0; x < count; x += kTogether * kStep) {
    for (auto& guess : guesses) guess = hn::Zero(tag);
    for (int place = bits - 1; place >= 0; --place) {
      const auto bit = hn::Set(tag, static_cast<Key>(1U << place));
      for (auto& guess : guesses) guess = hn::Or(guess, bit);
      CountBelow(places, x, guesses, counts);
      for (int v = 0; v < kTogether; ++v) {
        const auto too_high = hn::Gt(counts[v], hn::LoadU(tag, ranks + x + v * kStep));
        guesses[v] = hn::Xor(guesses[v], hn::IfThenElseZero(too_high, bit));
      }
    }
    for (int v = 0; v < kTogether; ++v) hn::StoreU(guesses[v], tag, out + x + v * kStep);
  }
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

template <class Key>
void ExtremeKeys(std::span<const Key* const> places, bool maximum, std::size_t count, Key* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(ExtremeKeysHere<Key>)(places, maximum, count, out);
}

template <class Key>
void CountKeysBelow(std::span<const Key* const> places, Key limit, std::size_t count, Key* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(CountKeysBelowHere<Key>)(places, limit, count, out);
}

template <class Key>
void SelectKeys(std::span<const Key* const> places, const Key* ranks, int bits, std::size_t count,
                Key* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(SelectKeysHere<Key>)(places, ranks, bits, count, out);
}

template void ExtremeKeys(std::span<const std::uint16_t* const>, bool, std::size_t, std::uint16_t*);
template void CountKeysBelow(std::span<const std::uint16_t* const>, std::uint16_t, std::size_t,
                             std::uint16_t*);
template void SelectKeys(std::span<const std::uint16_t* const>, const std::uint16_t*, int,
                         std::size_t, std::uint16_t*);
template void ExtremeKeys(std::span<const std::uint32_t* const>, bool, std::size_t, std::uint32_t*);
template void CountKeysBelow(std::span<const std::uint32_t* const>, std::uint32_t, std::size_t,
                             std::uint32_t*);
template void SelectKeys(std::span<const std::uint32_t* const>, const std::uint32_t*, int,
                         std::size_t, std::uint32_t*);

}  // namespace sluice::cpu
#endif
