#include "kernels/cpu/simd.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "common/base/samples.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

// Floats go this way too: at these lengths memcpy takes twice as long.
template <class T>
void Widen(const std::byte* bytes, std::size_t count, float gain, float* out) {
  const auto* samples = reinterpret_cast<const T*>(bytes);
  if (count < kLanes) {
    for (std::size_t x = 0; x < count; ++x) out[x] = static_cast<float>(samples[x]) * gain;
    return;
  }
  const auto widen = [&](std::size_t x) HWY_ATTR {
    hn::StoreU(hn::Mul(LoadAsFloats(samples + x), hn::Set(kFloats, gain)), kFloats, out + x);
  };
  HWY_UNROLL(4)
  for (std::size_t x = 0; x + kLanes < count; x += kLanes) widen(x);
  widen(count - kLanes);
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

// out = function(vectors of the inputs), with no access past `count`.
template <class T, class Function, class... Bytes>
HWY_INLINE void Map(std::size_t count, std::byte* out, const Function& function,
                    const Bytes*... in) {
  const hn::Repartition<T, Floats> tag;
  constexpr std::size_t kStep = hn::MaxLanes(tag);
  auto* const results = reinterpret_cast<T*>(out);
  std::size_t x = 0;
  HWY_UNROLL(4)
  for (; x + kStep <= count; x += kStep) {
    hn::StoreU(function(hn::LoadU(tag, reinterpret_cast<const T*>(in) + x)...), tag, results + x);
  }
  if (x == count) return;
  hn::StoreN(function(hn::LoadN(tag, reinterpret_cast<const T*>(in) + x, count - x)...), tag,
             results + x, count - x);
}

HWY_FLATTEN void ToIntegerKeys(const std::byte* from, SampleType type, std::size_t count,
                               std::byte* to) {
  if (type != SampleType::kI16) {
    std::memcpy(to, from, count * SampleBytes(type));
    return;
  }
  Map<std::int16_t>(
      count, to, [](auto v) HWY_ATTR { return hn::Xor(v, hn::SignBit(hn::DFromV<decltype(v)>())); },
      from);
}

template <class T>
HWY_FLATTEN void Subtract(const std::byte* a, const std::byte* b, std::size_t count,
                          std::byte* out) {
  Map<T>(
      count, out, [](auto one, auto other) HWY_ATTR { return hn::SaturatedSub(one, other); }, a, b);
}

}  // namespace

HWY_FLATTEN bool ToKeysHere(const std::byte* samples, SampleType type, std::size_t count,
                            std::byte* keys) {
  if (type != SampleType::kF32) {
    ToIntegerKeys(samples, type, count, keys);
    return false;
  }
  const hn::RebindToSigned<Floats> bits;
  auto nans = hn::MaskFalse(bits);
  const auto key_of = [&](auto value) HWY_ATTR {
    const auto is_nan = hn::RebindMask(bits, hn::IsNaN(hn::BitCast(kFloats, value)));
    nans = hn::Or(nans, is_nan);
    return hn::Or(hn::VecFromMask(bits, is_nan),
                  hn::Xor(value, hn::Or(hn::BroadcastSignBit(value), hn::SignBit(bits))));
  };
  Map<std::int32_t>(count, keys, key_of, samples);
  return !hn::AllFalse(bits, nans);
}

void SubtractIntegersHere(const std::byte* a, const std::byte* b, SampleType type,
                          std::size_t count, std::byte* out) {
  if (type == SampleType::kU8) Subtract<std::uint8_t>(a, b, count, out);
  if (type == SampleType::kU16) Subtract<std::uint16_t>(a, b, count, out);
  if (type == SampleType::kI16) Subtract<std::int16_t>(a, b, count, out);
}

void ToFloatHere(const std::byte* samples, SampleType type, std::size_t count, float gain,
                 float* out) {
  WithSampleType(type, [&]<class T>(T) { Widen<T>(samples, count, gain, out); });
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
  // Without their signs, the bits of floats are in their order, and those of NaNs come last.
  const hn::RebindToSigned<Floats> bits;
  auto most = hn::Zero(bits);
  const auto take = [&](Vector value)
                        HWY_ATTR { most = hn::Max(most, hn::BitCast(bits, hn::Abs(value))); };
  std::size_t x = 0;
  HWY_UNROLL(4)
  for (; x + kLanes <= count; x += kLanes) take(hn::LoadU(kFloats, values + x));
  take(hn::LoadN(kFloats, values + x, count - x));
  return hn::ReduceMax(bits, most) <= std::bit_cast<std::int32_t>(limit);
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
HWY_EXPORT(ToKeysHere);
HWY_EXPORT(SubtractIntegersHere);
HWY_EXPORT(CombineHere);
HWY_EXPORT(ApplyToEachHere);
HWY_EXPORT(AllWithinHere);
HWY_EXPORT(FloatLanesHere);
HWY_EXPORT(TargetNameHere);

void ToFloat(const std::byte* samples, SampleType type, std::size_t count, float gain, float* out) {
  HWY_DYNAMIC_DISPATCH(ToFloatHere)(samples, type, count, gain, out);
}

void ToWords(const std::byte* bytes, std::size_t count, std::uint16_t* out) {
  HWY_DYNAMIC_DISPATCH(ToWordsHere)(bytes, count, out);
}

void FromFloat(const float* values, std::size_t count, SampleType type, std::byte* out) {
  HWY_DYNAMIC_DISPATCH(FromFloatHere)(values, count, type, out);
}

bool ToKeys(const std::byte* samples, SampleType type, std::size_t count, std::byte* keys) {
  return HWY_DYNAMIC_DISPATCH(ToKeysHere)(samples, type, count, keys);
}

void SubtractIntegers(const std::byte* a, const std::byte* b, SampleType type, std::size_t count,
                      std::byte* out) {
  HWY_DYNAMIC_DISPATCH(SubtractIntegersHere)(a, b, type, count, out);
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
