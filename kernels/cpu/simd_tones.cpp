#include "kernels/cpu/simd_tones.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd_tones.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

// Curve::At in vectors, but for the few values beyond its table.
void ApplyCurve(const Tone& tone, const float* table, float* values, int count) {
  const hn::RebindToSigned<Floats> integers;
  const Vector share = hn::Set(kFloats, 1 / tone.a);
  for (int i = 0; i < count; i += kLanes) {
    const Vector value = hn::LoadU(kFloats, values + i);
    const Vector x = hn::Abs(hn::Mul(value, share));
    // The slack may hold anything.
    const auto within = hn::Le(x, hn::Set(kFloats, 1));
    Vector place = hn::IfThenElseZero(within, x);
    if (tone.kind == Tone::Kind::kFromLinear) place = hn::Sqrt(place);
    place = hn::Mul(place, hn::Set(kFloats, Curve::kIntervals));
    const auto below = hn::ConvertInRangeTo(integers, place);
    const Vector low = hn::GatherIndex(kFloats, table, below);
    const Vector rise = hn::Sub(hn::GatherIndex(kFloats, table + 1, below), low);
    const Vector curved = hn::MulAdd(hn::Sub(place, hn::ConvertTo(kFloats, below)), rise, low);
    const Vector result = hn::CopySignToAbs(hn::Mul(curved, hn::Set(kFloats, tone.a)), value);
    hn::StoreU(hn::IfThenElse(within, result, value), kFloats, values + i);
    if (hn::AllTrue(kFloats, within)) continue;
    const auto others = hn::BitsFromMask(kFloats, hn::Not(within));
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if ((others >> lane & 1) != 0) tone.Apply(table - tone.curve, values + i + lane, 1);
    }
  }
}

HWY_FLATTEN void ApplyToRow(const Tone tone, const float* curves, float* values, int count) {
  const bool curved = tone.kind == Tone::Kind::kToLinear || tone.kind == Tone::Kind::kFromLinear;
  curved ? ApplyCurve(tone, curves + tone.curve, values, count) : tone.Apply(curves, values, count);
}

}  // namespace

void ApplyToPixelsHere(std::span<const Tone> tones, const float* curves, float* pixels, int count) {
  const auto channels = static_cast<int>(tones.size());
  if (std::ranges::count(tones, tones.front()) == channels) {
    return ApplyToRow(tones.front(), curves, pixels, count * channels);
  }
  constexpr int kAtOnce = 256;
  float row[kAtOnce + kLanes] = {};
  for (int first = 0; first < count; first += kAtOnce) {
    const int length = std::min(kAtOnce, count - first);
    for (int c = 0; c < channels; ++c) {
      if (tones[c].kind == Tone::Kind::kNone) continue;
      float* samples = pixels + std::ptrdiff_t{first} * channels + c;
      for (std::ptrdiff_t x = 0; x < length; ++x) row[x] = samples[x * channels];
      ApplyToRow(tones[c], curves, row, length);
      for (std::ptrdiff_t x = 0; x < length; ++x) samples[x * channels] = row[x];
    }
  }
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(ApplyToPixelsHere);

void ApplyToPixels(std::span<const Tone> tones, const float* curves, float* pixels, int count) {
  HWY_DYNAMIC_DISPATCH(ApplyToPixelsHere)(tones, curves, pixels, count);
}

// Plain loads are as quick as a gather.
void LookUpBytes(const std::byte* bytes, int channels, std::size_t count, const float* table,
                 float* out) {
  const auto look_up = [=](auto step) {
    for (std::size_t i = 0; i < count; i += step) {
      for (std::size_t c = 0; c < step; ++c)
        out[i + c] = table[static_cast<std::size_t>(bytes[i + c]) * step + c];
    }
  };
  if (channels == 1) return look_up(std::integral_constant<std::size_t, 1>());
  if (channels == 3) return look_up(std::integral_constant<std::size_t, 3>());
  look_up(static_cast<std::size_t>(channels));
}

}  // namespace sluice::cpu
#endif
