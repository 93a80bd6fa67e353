#include "kernels/cpu/simd.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;

// Each addition can be off by 2^-24 of the sum, so a row and a column of this many stay within
// 1e-5.
constexpr std::size_t kTapsBetweenCarries = 80;

template <class T>
void Widen(const std::byte* bytes, std::size_t count, float* out) {
  const Floats floats;
  const hn::Rebind<T, Floats> narrow;
  const hn::Rebind<std::int32_t, Floats> wide;
  const auto* samples = reinterpret_cast<const T*>(bytes);
  const std::size_t lanes = hn::Lanes(floats);
  for (std::size_t x = 0; x < count; x += lanes) {
    const auto loaded = x + lanes <= count ? hn::LoadU(narrow, samples + x)
                                           : hn::LoadN(narrow, samples + x, count - x);
    hn::StoreU(hn::ConvertTo(floats, hn::PromoteTo(wide, loaded)), floats, out + x);
  }
}

template <class T>
void Narrow(const float* values, std::size_t count, std::byte* bytes) {
  const Floats floats;
  const hn::Rebind<T, Floats> narrow;
  auto* samples = reinterpret_cast<T*>(bytes);
  const std::size_t lanes = hn::Lanes(floats);
  for (std::size_t x = 0; x < count; x += lanes) {
    const Vector value = hn::LoadU(floats, values + x);
    const auto rounded =
        hn::DemoteTo(narrow, hn::NearestInt(hn::IfThenZeroElse(hn::IsNaN(value), value)));
    if (x + lanes <= count) {
      hn::StoreU(rounded, narrow, samples + x);
    } else {
      hn::StoreN(rounded, narrow, samples + x, count - x);
    }
  }
}

// Moves `partial` into the total in memory, and leaves in it what that addition rounded away.
HWY_INLINE void Carry(Vector& partial, float* total) {
  const Floats floats;
  const Vector before = hn::LoadU(floats, total);
  const Vector after = hn::Add(before, partial);
  partial = hn::IfThenElseZero(hn::IsFinite(after), hn::Sub(partial, hn::Sub(after, before)));
  hn::StoreU(after, floats, total);
}

}  // namespace

void ToFloatHere(const std::byte* samples, SampleType type, std::size_t count, float* out) {
  if (type == SampleType::kU8) Widen<std::uint8_t>(samples, count, out);
  if (type == SampleType::kU16) Widen<std::uint16_t>(samples, count, out);
  if (type == SampleType::kI16) Widen<std::int16_t>(samples, count, out);
  if (type == SampleType::kF32) std::memcpy(out, samples, count * sizeof(float));
}

void FromFloatHere(const float* values, std::size_t count, SampleType type, std::byte* out) {
  if (type == SampleType::kU8) Narrow<std::uint8_t>(values, count, out);
  if (type == SampleType::kU16) Narrow<std::uint16_t>(values, count, out);
  if (type == SampleType::kI16) Narrow<std::int16_t>(values, count, out);
  if (type == SampleType::kF32) std::memcpy(out, values, count * sizeof(float));
}

// Eight independent sums keep both multiply-add units busy. They are named one by one because
// scalable vectors cannot be put in an array.
void WeightedSumHere(std::span<const float* const> rows, std::span<const float> taps,
                     std::size_t stride, std::size_t count, float* out) {
  const Floats floats;
  const std::size_t lanes = hn::Lanes(floats);
  const std::size_t width = taps.size() / rows.size();
  for (std::size_t x = 0; x < count; x += 8 * lanes) {
    Vector s0 = hn::Zero(floats), s1 = s0, s2 = s0, s3 = s0, s4 = s0, s5 = s0, s6 = s0, s7 = s0;
#define SLUICE_EACH_SUM(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7)
#define SLUICE_CLEAR(N) hn::StoreU(s##N, floats, out + x + (N) * lanes);
#define SLUICE_ADD(N) s##N = hn::MulAdd(weight, hn::LoadU(floats, in + (N) * lanes), s##N);
#define SLUICE_CARRY(N) Carry(s##N, out + x + (N) * lanes);
    SLUICE_EACH_SUM(SLUICE_CLEAR)
    const float* tap = taps.data();
    std::size_t until_carry = kTapsBetweenCarries;
    for (const float* row : rows) {
      const float* in = row + x;
      for (std::size_t j = 0; j < width; ++j, in += stride) {
        const Vector weight = hn::Set(floats, *tap++);
        SLUICE_EACH_SUM(SLUICE_ADD)
        if (HWY_UNLIKELY(--until_carry == 0)) {
          SLUICE_EACH_SUM(SLUICE_CARRY)
          until_carry = kTapsBetweenCarries;
        }
      }
    }
    SLUICE_EACH_SUM(SLUICE_CARRY)
  }
}

void CombineHere(float* values, float gain, const float* input, float input_gain, float offset,
                 std::size_t count) {
  const Floats floats;
  for (std::size_t x = 0; x < count; x += hn::Lanes(floats)) {
    Vector value =
        hn::MulAdd(hn::LoadU(floats, values + x), hn::Set(floats, gain), hn::Set(floats, offset));
    if (input != nullptr) {
      value = hn::MulAdd(hn::LoadU(floats, input + x), hn::Set(floats, input_gain), value);
    }
    hn::StoreU(value, floats, values + x);
  }
}

const char* TargetNameHere() { return hwy::TargetName(HWY_TARGET); }

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(ToFloatHere);
HWY_EXPORT(FromFloatHere);
HWY_EXPORT(WeightedSumHere);
HWY_EXPORT(CombineHere);
HWY_EXPORT(TargetNameHere);

void ToFloat(const std::byte* samples, SampleType type, std::size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(ToFloatHere)(samples, type, count, out);
}

void FromFloat(const float* values, std::size_t count, SampleType type, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(FromFloatHere)(values, count, type, out);
}

void WeightedSum(std::span<const float* const> rows, std::span<const float> taps,
                 std::size_t stride, std::size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(WeightedSumHere)(rows, taps, stride, count, out);
}

void Combine(float* values, float gain, const float* input, float input_gain, float offset,
             std::size_t count) {
  HWY_DYNAMIC_DISPATCH(CombineHere)(values, gain, input, input_gain, offset, count);
}

const char* TargetName() { return HWY_DYNAMIC_DISPATCH(TargetNameHere)(); }

}  // namespace sluice::cpu
#endif
