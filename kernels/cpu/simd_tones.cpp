#include "kernels/cpu/simd_tones.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd_tones.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After those, as it too is compiled for each instruction set.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

// A tone that is a * function(|x| / a), with the sign of x. Where the function gives NaN, the
// tone's own code takes over.
template <class Function>
HWY_INLINE void ApplyWhere(const Tone& tone, const float* curves, float* values, int count,
                           const Function& function) {
  const Vector share = hn::Set(kFloats, 1 / tone.a);
  for (int i = 0; i < count; i += kLanes) {
    const Vector value = hn::LoadU(kFloats, values + i);
    const Vector result =
        hn::Mul(function(hn::Abs(hn::Mul(value, share))), hn::Set(kFloats, tone.a));
    const auto left = hn::IsNaN(result);
    hn::StoreU(hn::IfThenElse(left, value, hn::CopySignToAbs(result, value)), kFloats, values + i);
    if (hn::AllFalse(kFloats, left)) continue;
    const auto lanes = hn::BitsFromMask(kFloats, left);
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      if ((lanes >> lane & 1) != 0) tone.Apply(curves, values + i + lane, 1);
    }
  }
}

// Curve::At in vectors, but for the values beyond its table.
void ApplyCurve(const Tone& tone, const float* curves, float* values, int count) {
  const float* table = curves + tone.curve;
  const bool from_linear = tone.kind == Tone::Kind::kFromLinear;
  ApplyWhere(tone, curves, values, count, [&](Vector x) HWY_ATTR {
    const auto within = hn::Le(x, hn::Set(kFloats, 1));
    Vector place = hn::IfThenElseZero(within, x);
    if (from_linear) place = hn::Sqrt(place);
    place = hn::Mul(place, hn::Set(kFloats, Curve::kIntervals));
    const auto below = hn::ConvertInRangeTo(hn::RebindToSigned<Floats>(), place);
    const Vector low = hn::GatherIndex(kFloats, table, below);
    const Vector rise = hn::Sub(hn::GatherIndex(kFloats, table + 1, below), low);
    return hn::IfThenElse(within,
                          hn::MulAdd(hn::Sub(place, hn::ConvertTo(kFloats, below)), rise, low),
                          hn::NaN(kFloats));
  });
}

// Tone::Kind::kPower in vectors, but for the values whose logarithm or power a float does not hold.
void ApplyPower(const Tone& tone, float* values, int count) {
  const float furthest = std::exp2(std::min(100.0F, 100 / tone.b));
  ApplyWhere(tone, nullptr, values, count, [&](Vector x) HWY_ATTR {
    const auto zero = hn::Eq(x, hn::Zero(kFloats));
    const auto within =
        hn::And(hn::Ge(x, hn::Set(kFloats, 1 / furthest)), hn::Le(x, hn::Set(kFloats, furthest)));
    const Vector power =
        hn::Exp(kFloats, hn::Mul(hn::Log(kFloats, hn::IfThenElse(within, x, hn::Set(kFloats, 1))),
                                 hn::Set(kFloats, tone.b)));
    return hn::IfThenZeroElse(zero, hn::IfThenElse(within, power, hn::NaN(kFloats)));
  });
}

HWY_FLATTEN void ApplyToRow(const Tone tone, const float* curves, float* values, int count) {
  if (tone.kind == Tone::Kind::kPower) return ApplyPower(tone, values, count);
  const bool curved = tone.kind == Tone::Kind::kToLinear || tone.kind == Tone::Kind::kFromLinear;
  curved ? ApplyCurve(tone, curves, values, count) : tone.Apply(curves, values, count);
}

}  // namespace

void MultiplyColoursHere(const std::array<float, 9>& matrix, float* rows, std::size_t pitch,
                         int count) {
  for (int x = 0; x < count; x += kLanes) {
    const Vector red = hn::LoadU(kFloats, rows + x);
    const Vector green = hn::LoadU(kFloats, rows + pitch + x);
    const Vector blue = hn::LoadU(kFloats, rows + 2 * pitch + x);
    for (std::size_t c = 0; c < 3; ++c) {
      const auto weight = [&](std::size_t i)
                              HWY_ATTR { return hn::Set(kFloats, matrix[3 * c + i]); };
      hn::StoreU(hn::MulAdd(weight(2), blue, hn::MulAdd(weight(1), green, hn::Mul(weight(0), red))),
                 kFloats, rows + c * pitch + x);
    }
  }
}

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
HWY_EXPORT(MultiplyColoursHere);

void MultiplyColours(const std::array<float, 9>& matrix, float* rows, std::size_t pitch,
                     int count) {
  HWY_DYNAMIC_DISPATCH(MultiplyColoursHere)(matrix, rows, pitch, count);
}

std::vector<float> ByteTable(int channels, const std::function<void(float*, int)>& apply) {
  std::vector<float> table;
  for (int level = 0; level < kByteLevels; ++level)
    table.insert(table.end(), channels, static_cast<float>(level));
  table.resize(table.size() + kSlack);
  apply(table.data(), kByteLevels);
  return table;
}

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
