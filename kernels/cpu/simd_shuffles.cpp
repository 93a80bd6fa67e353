#include "kernels/cpu/simd_shuffles.h"

#include <algorithm>
#include <cstdint>

#include "common/base/samples.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd_shuffles.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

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

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(SeparateChannelsHere);
HWY_EXPORT(InterleaveChannelsHere);
HWY_EXPORT(MixChannelsHere);
HWY_EXPORT(TransposeHere);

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

}  // namespace sluice::cpu
#endif
