#include "kernels/cpu/simd.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void Widen(const std::byte* bytes, std::size_t count, float* out) {
  const hn::Rebind<T, Floats> narrow;
  const auto* samples = reinterpret_cast<const T*>(bytes);
  const auto store = [out](auto loaded, std::size_t x) HWY_ATTR {
    if constexpr (std::is_same_v<T, float>) {
      hn::StoreU(loaded, kFloats, out + x);  // At these lengths memcpy takes twice as long.
    } else {
      const hn::Rebind<std::int32_t, Floats> wide;
      hn::StoreU(hn::ConvertTo(kFloats, hn::PromoteTo(wide, loaded)), kFloats, out + x);
    }
  };
  std::size_t x = 0;
  HWY_UNROLL(4)
  for (; x + kLanes <= count; x += kLanes) store(hn::LoadU(narrow, samples + x), x);
  if (x < count) store(hn::LoadN(narrow, samples + x, count - x), x);
}

template <class T>
void Narrow(const float* values, std::size_t count, std::byte* bytes) {
  const hn::Repartition<T, Floats> narrow;
  auto* samples = reinterpret_cast<T*>(bytes);
  std::size_t x = 0;
  const auto floats = [&](std::size_t i)
                          HWY_ATTR { return hn::LoadU(kFloats, values + x + i * kLanes); };
  for (; x + hn::MaxLanes(narrow) <= count; x += hn::MaxLanes(narrow)) {
    hn::StoreU(Rounded<T>(floats), narrow, samples + x);
  }
  if (x < count) hn::StoreN(Rounded<T>(floats), narrow, samples + x, count - x);
}

// The compiler turns the one definition of each function into vector code. std::visit would call
// it from code that is not built for this instruction set.
template <std::size_t kIndex = 0>
HWY_FLATTEN void ApplyFunction(const point::Function& function, const float* HWY_RESTRICT a,
                               const float* HWY_RESTRICT b, std::size_t count,
                               float* HWY_RESTRICT out) {
  if constexpr (kIndex + 1 < std::variant_size_v<point::Function>) {
    if (function.index() != kIndex) return ApplyFunction<kIndex + 1>(function, a, b, count, out);
  }
  const auto apply = std::get<kIndex>(function);
  for (std::size_t x = 0; x < count; ++x) out[x] = apply(a[x], b[x]);
}

}  // namespace

void ToFloatHere(const std::byte* samples, SampleType type, std::size_t count, float* out) {
  if (type == SampleType::kU8) Widen<std::uint8_t>(samples, count, out);
  if (type == SampleType::kU16) Widen<std::uint16_t>(samples, count, out);
  if (type == SampleType::kI16) Widen<std::int16_t>(samples, count, out);
  if (type == SampleType::kF32) Widen<float>(samples, count, out);
}

void ToWordsHere(const std::byte* bytes, std::size_t count, std::uint16_t* out) {
  const hn::Repartition<std::uint16_t, Floats> words;
  const hn::Rebind<std::uint8_t, decltype(words)> narrow;
  const auto* samples = reinterpret_cast<const std::uint8_t*>(bytes);
  std::size_t x = 0;
  HWY_UNROLL(4)
  for (; x + 2 * kLanes <= count; x += 2 * kLanes) {
    hn::StoreU(hn::PromoteTo(words, hn::LoadU(narrow, samples + x)), words, out + x);
  }
  std::copy(samples + x, samples + count, out + x);
}

void FromFloatHere(const float* values, std::size_t count, SampleType type, std::byte* out) {
  if (type == SampleType::kU8) Narrow<std::uint8_t>(values, count, out);
  if (type == SampleType::kU16) Narrow<std::uint16_t>(values, count, out);
  if (type == SampleType::kI16) Narrow<std::int16_t>(values, count, out);
  if (type == SampleType::kF32) std::memcpy(out, values, count * sizeof(float));
}

void CombineHere(float* values, float gain, const float* input, float input_gain, float offset,
                 std::size_t count) {
  for (std::size_t x = 0; x < count; x += kLanes) {
    Vector value = hn::MulAdd(hn::LoadU(kFloats, values + x), hn::Set(kFloats, gain),
                              hn::Set(kFloats, offset));
    if (input != nullptr) {
      value = hn::MulAdd(hn::LoadU(kFloats, input + x), hn::Set(kFloats, input_gain), value);
    }
    hn::StoreU(value, kFloats, values + x);
  }
}

void ApplyToEachHere(const point::Function& function, bool absolute, const float* a, const float* b,
                     std::size_t count, float* out) {
  ApplyFunction(function, a, b, count, out);
  if (!absolute) return;
  for (std::size_t x = 0; x < count; ++x) out[x] = Magnitude(out[x]);
}

bool AllWithinHere(const float* values, std::size_t count, float limit) {
  for (std::size_t x = 0; x < count; x += kLanes) {
    const Vector magnitude = hn::Abs(hn::LoadN(kFloats, values + x, count - x));
    if (!hn::AllTrue(kFloats, hn::Le(magnitude, hn::Set(kFloats, limit)))) return false;
  }
  return true;
}

int FloatLanesHere() { return kLanes; }

const char* TargetNameHere() {
  return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(ToFloatHere);
HWY_EXPORT(ToWordsHere);
HWY_EXPORT(FromFloatHere);
HWY_EXPORT(CombineHere);
HWY_EXPORT(ApplyToEachHere);
HWY_EXPORT(AllWithinHere);
HWY_EXPORT(FloatLanesHere);
HWY_EXPORT(TargetNameHere);

void ToFloat(const std::byte* samples, SampleType type, std::size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(ToFloatHere)(samples, type, count, out);
}

void ToWords(const std::byte* bytes, std::size_t count, std::uint16_t* out) {
  HWY_DYNAMIC_DISPATCH(ToWordsHere)(bytes, count, out);
}

void FromFloat(const float* values, std::size_t count, SampleType type, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(FromFloatHere)(values, count, type, out);
}

void Combine(float* values, float gain, const float* input, float input_gain, float offset,
             std::size_t count) {
  HWY_DYNAMIC_DISPATCH(CombineHere)(values, gain, input, input_gain, offset, count);
}

void ApplyToEach(const point::Function& function, bool absolute, const float* a, const float* b,
                 std::size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(ApplyToEachHere)(function, absolute, a, b, count, out);
}

bool AllWithin(const float* values, std::size_t count, float limit) {
  return HWY_DYNAMIC_DISPATCH(AllWithinHere)(values, count, limit);
}

int FloatLanes() { return HWY_DYNAMIC_DISPATCH(FloatLanesHere)(); }

const char* TargetName() { return HWY_DYNAMIC_DISPATCH(TargetNameHere)(); }

}  // namespace sluice::cpu
#endif
