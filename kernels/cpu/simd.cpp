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

constexpr std::int32_t kEveryThird[]{-1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0};

// The three channels of kLanes pixels. It may read as far as four channels would go.
template <class T>
HWY_INLINE void LoadChannels(const T* pixels, Vector (&channels)[3]) {
  const hn::RebindToSigned<Floats> wide;
  if constexpr (sizeof(T) == 1) {
    // Four pixels go to each 128 bits, within which bytes are quick to shuffle.
    const auto place = hn::Iota(wide, 0);
    const auto groups = hn::IndicesFromVec(wide, hn::Sub(place, hn::ShiftRight<2>(place)));
    const auto bytes = hn::TableLookupLanes(
        hn::BitCast(wide, hn::LoadU(hn::Repartition<T, Floats>(), pixels)), groups);
    constexpr auto kZeros = static_cast<std::int32_t>(0x80808000);
    for (int c = 0; c < 3; ++c) {
      const auto picks =
          hn::Dup128VecFromValues(wide, kZeros + c, kZeros + c + 3, kZeros + c + 6, kZeros + c + 9);
      channels[c] = hn::ConvertTo(kFloats, hn::TableLookupBytesOr0(bytes, picks));
    }
  } else {
    // Each lane has each channel in one of the three vectors, since three does not divide kLanes.
    const auto place = hn::Iota(wide, 0);
    HWY_UNROLL(3)
    for (int c = 0; c < 3; ++c) {
      Vector picked = LoadAsFloats(pixels);
      HWY_UNROLL(2)
      for (std::size_t first = kLanes; first < 3 * kLanes; first += kLanes) {
        const auto has = hn::LoadU(wide, &kEveryThird[(first + 3 - c) % 3]);
        picked = hn::IfThenElse(hn::MaskFromVec(hn::BitCast(kFloats, has)),
                                LoadAsFloats(pixels + first), picked);
      }
      const auto order =
          hn::And(hn::MulAdd(place, hn::Set(wide, 3), hn::Set(wide, c)), hn::Set(wide, kLanes - 1));
      channels[c] = hn::TableLookupLanes(picked, hn::IndicesFromVec(kFloats, order));
    }
  }
}

template <class T>
HWY_FLATTEN void Mix(const std::byte* bytes, std::array<float, 3> weights, std::size_t count,
                     float* out) {
  const auto mix = [&](const T* pixels) HWY_ATTR {
    Vector channels[3];
    LoadChannels(pixels, channels);
    Vector sum = hn::Mul(channels[0], hn::Set(kFloats, weights[0]));
    for (int c = 1; c < 3; ++c) sum = hn::MulAdd(channels[c], hn::Set(kFloats, weights[c]), sum);
    return sum;
  };
  const auto* pixels = reinterpret_cast<const T*>(bytes);
  std::size_t x = 0;
  for (; 3 * x + 4 * kLanes <= 3 * count; x += kLanes) {
    hwy::Prefetch(bytes + 3 * x * sizeof(T) + 1024);
    hn::StoreU(mix(pixels + 3 * x), kFloats, out + x);
  }
  for (T rest[4 * kLanes]{}; x < count; x += kLanes) {
    std::copy(pixels + 3 * x, pixels + 3 * std::min(count, x + kLanes), rest);
    hn::StoreN(mix(rest), kFloats, out + x, count - x);
  }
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

void SeparateChannelsHere(const float* pixels, int channels, std::size_t count, std::size_t pitch,
                          float* rows) {
  for (std::size_t x = 0; x < count; x += kLanes) {
    Vector v[4];
    if (channels == 3) {
      hn::LoadInterleaved3(kFloats, pixels + 3 * x, v[0], v[1], v[2]);
    } else {
      hn::LoadInterleaved4(kFloats, pixels + 4 * x, v[0], v[1], v[2], v[3]);
      hn::StoreU(v[3], kFloats, rows + 3 * pitch + x);
    }
    for (int c = 0; c < 3; ++c) hn::StoreU(v[c], kFloats, rows + c * pitch + x);
  }
}

void InterleaveChannelsHere(const float* rows, int channels, std::size_t count, std::size_t pitch,
                            float* pixels) {
  for (std::size_t x = 0; x < count; x += kLanes) {
    const auto v = [&](int c) HWY_ATTR { return hn::LoadU(kFloats, rows + c * pitch + x); };
    channels == 3 ? hn::StoreInterleaved3(v(0), v(1), v(2), kFloats, pixels + 3 * x)
                  : hn::StoreInterleaved4(v(0), v(1), v(2), v(3), kFloats, pixels + 4 * x);
  }
}

void MixChannelsHere(const std::byte* pixels, SampleType type, const std::array<float, 3>& weights,
                     std::size_t count, float* out) {
  WithSampleType(type, [&]<class T>(T) { Mix<T>(pixels, weights, count, out); });
}

void TransposeHere(const float* from, std::size_t from_pitch, std::size_t width, std::size_t height,
                   float* to, std::size_t to_pitch) {
  const hn::FixedTag<float, 4> four;
  const auto one_by_one = [&](std::size_t left, std::size_t top, std::size_t bottom) {
    for (std::size_t y = top; y < bottom; ++y) {
      for (std::size_t x = left; x < width; ++x) to[x * to_pitch + y] = from[y * from_pitch + x];
    }
  };
  std::size_t y = 0;
  for (; y + 4 <= height; y += 4) {
    std::size_t x = 0;
    for (; x + 4 <= width; x += 4) {
      const auto row = [&](int i)
                           HWY_ATTR { return hn::LoadU(four, from + (y + i) * from_pitch + x); };
      const auto pairs = [&](auto upper, auto lower, std::size_t column) HWY_ATTR {
        hn::StoreU(hn::ConcatLowerLower(four, lower, upper), four, to + column * to_pitch + y);
        hn::StoreU(hn::ConcatUpperUpper(four, lower, upper), four,
                   to + (column + 1) * to_pitch + y);
      };
      const auto a = row(0), b = row(1), c = row(2), d = row(3);
      pairs(hn::InterleaveLower(four, a, b), hn::InterleaveLower(four, c, d), x);
      pairs(hn::InterleaveUpper(four, a, b), hn::InterleaveUpper(four, c, d), x + 2);
    }
    one_by_one(x, y, y + 4);
  }
  one_by_one(0, y, height);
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
HWY_EXPORT(SeparateChannelsHere);
HWY_EXPORT(InterleaveChannelsHere);
HWY_EXPORT(MixChannelsHere);
HWY_EXPORT(TransposeHere);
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

void SeparateChannels(const float* pixels, int channels, std::size_t count, std::size_t pitch,
                      float* rows) {
  HWY_DYNAMIC_DISPATCH(SeparateChannelsHere)(pixels, channels, count, pitch, rows);
}

void InterleaveChannels(const float* rows, int channels, std::size_t count, std::size_t pitch,
                        float* pixels) {
  HWY_DYNAMIC_DISPATCH(InterleaveChannelsHere)(rows, channels, count, pitch, pixels);
}

void MixChannels(const std::byte* pixels, SampleType type, const std::array<float, 3>& weights,
                 std::size_t count, float* out) {
  HWY_DYNAMIC_DISPATCH(MixChannelsHere)(pixels, type, weights, count, out);
}

void Transpose(const float* from, std::size_t from_pitch, std::size_t width, std::size_t height,
               float* to, std::size_t to_pitch) {
  HWY_DYNAMIC_DISPATCH(TransposeHere)(from, from_pitch, width, height, to, to_pitch);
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
