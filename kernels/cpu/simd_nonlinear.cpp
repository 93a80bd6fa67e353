#include "kernels/cpu/simd_nonlinear.h"

#include <array>
#include <bit>
#include <cstdlib>

#include "kernels/cpu/simd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd_nonlinear.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After those two.
#include <hwy/contrib/math/math-inl.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

struct Exchange {
  int lower;
  int upper;
};

// Batcher's merge exchange, which sorts any count. The compiler drops what a median does not need.
template <int kCount>
constexpr auto SortingNetwork() {
  struct {
    std::array<Exchange, 8 * kCount> exchanges{};
    std::size_t size = 0;
  } network;
  const int half = static_cast<int>(std::bit_ceil(unsigned{kCount}) / 2);
  for (int p = half; p > 0; p /= 2) {
    for (int q = half, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p) {
      for (int i = 0; i + d < kCount; ++i) {
        if ((i & p) == r) network.exchanges[network.size++] = {i, i + d};
      }
    }
  }
  return network;
}

// Scalable vectors cannot be put in an array, so this is one of floats, which the compiler keeps in
// registers.
template <int kSide>
void MedianOfSquare(const float* const* rows, std::size_t stride, std::size_t count, float* out) {
  constexpr int kCount = kSide * kSide;
  static constexpr auto kNetwork = SortingNetwork<kCount>();
  const Floats floats;
  for (std::size_t x = 0; x < count; x += hn::Lanes(floats)) {
    HWY_ALIGN float window[kCount][hn::MaxLanes(floats)];
    Vector spoiled = hn::Zero(floats);
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) {
      const Vector value = hn::LoadU(floats, rows[i / kSide] + x + i % kSide * stride);
      spoiled = hn::Or(spoiled, hn::VecFromMask(floats, hn::IsNaN(value)));
      hn::Store(value, floats, window[i]);
    }
#pragma GCC unroll 256
    for (std::size_t i = 0; i < kNetwork.size; ++i) {
      const auto [lower, upper] = kNetwork.exchanges[i];
      const Vector a = hn::Load(floats, window[lower]);
      const Vector b = hn::Load(floats, window[upper]);
      hn::Store(hn::Min(a, b), floats, window[lower]);
      hn::Store(hn::Max(a, b), floats, window[upper]);
    }
    hn::StoreU(hn::Or(hn::Load(floats, window[kCount / 2]), spoiled), floats, out + x);
  }
}

// e to the power of -exponent, or zero where that nears the denormals, which are slow.
HWY_INLINE Vector Decay(Vector exponent) {
  const Floats floats;
  const Vector most = hn::Set(floats, 60);
  return hn::IfThenElseZero(hn::Lt(exponent, most),
                            hn::Exp(floats, hn::Neg(hn::Min(exponent, most))));
}

// Sums the differences from the centre, which are small where their weight is not.
template <bool kJoint>
void SmoothVector(const BilateralRow& row, const float* centre, std::size_t pitch, float* out) {
  const Floats floats;
  const auto channel = [&](const float* at, int c) HWY_ATTR {
    return c == 0 || kJoint ? hn::LoadU(floats, at + c * row.channel_pitch) : hn::Zero(floats);
  };
  const Vector red = channel(centre, 0), green = channel(centre, 1), blue = channel(centre, 2);
  Vector total = hn::Zero(floats), reds = total, greens = total, blues = total;
  const int top = static_cast<int>(row.reaches.size()) - 1;
  for (int dy = -top; dy <= top; ++dy) {
    Vector weights = hn::Zero(floats), r = weights, g = weights, b = weights;
    for (int dx = -row.reaches[std::abs(dy)]; dx <= row.reaches[std::abs(dy)]; ++dx) {
      const float* at = centre + dy * row.row_pitch + dx;
      Vector dr = hn::Sub(channel(at, 0), red), dg = hn::Sub(channel(at, 1), green),
             db = hn::Sub(channel(at, 2), blue);
      const Vector d = hn::Mul(hn::Add(hn::Abs(dr), hn::Add(hn::Abs(dg), hn::Abs(db))),
                               hn::Set(floats, row.color));
      const float far = static_cast<float>(dx * dx + dy * dy) * row.space * row.space;
      Vector weight = Decay(hn::MulAdd(d, d, hn::Set(floats, far)));
      const auto missing = hn::IsNaN(d);
      if (row.skips_nan) {
        dr = hn::IfThenZeroElse(missing, dr);
        dg = hn::IfThenZeroElse(missing, dg);
        db = hn::IfThenZeroElse(missing, db);
      } else {
        weight = hn::IfThenElse(missing, d, weight);
      }
      weights = hn::Add(weights, weight);
      r = hn::MulAdd(weight, dr, r);
      g = hn::MulAdd(weight, dg, g);
      b = hn::MulAdd(weight, db, b);
    }
    total = hn::Add(total, weights);
    reds = hn::Add(reds, r);
    greens = hn::Add(greens, g);
    blues = hn::Add(blues, b);
  }
  hn::StoreU(hn::Add(red, hn::Div(reds, total)), floats, out);
  if constexpr (kJoint) {
    hn::StoreU(hn::Add(green, hn::Div(greens, total)), floats, out + pitch);
    hn::StoreU(hn::Add(blue, hn::Div(blues, total)), floats, out + 2 * pitch);
  }
}

}  // namespace

void KeepExtremeHere(float* values, const float* others, std::size_t count, bool maximum) {
  const Floats floats;
  for (std::size_t x = 0; x < count; x += hn::Lanes(floats)) {
    const Vector a = hn::LoadU(floats, values + x);
    const Vector b = hn::LoadU(floats, others + x);
    const Vector spoiled = hn::VecFromMask(floats, hn::IsEitherNaN(a, b));  // All ones is a NaN.
    hn::StoreU(hn::Or(maximum ? hn::Max(a, b) : hn::Min(a, b), spoiled), floats, values + x);
  }
}

void SmallMedianHere(std::span<const float* const> rows, std::size_t stride, std::size_t count,
                     float* out) {
  (rows.size() == 3 ? MedianOfSquare<3> : MedianOfSquare<5>)(rows.data(), stride, count, out);
}

void SmoothBilaterallyHere(const BilateralRow& row, const float* centres, std::size_t count,
                           float* out) {
  const auto smooth = row.channels == 3 ? SmoothVector<true> : SmoothVector<false>;
  for (std::size_t x = 0; x < count; x += hn::Lanes(Floats()))
    smooth(row, centres + x, count + kSlack, out + x);
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(KeepExtremeHere);
HWY_EXPORT(SmallMedianHere);
HWY_EXPORT(SmoothBilaterallyHere);

void KeepExtreme(float* values, const float* others, std::size_t count, bool maximum) {
  HWY_DYNAMIC_DISPATCH(KeepExtremeHere)(values, others, count, maximum);
}

void SmallMedian(std::span<const float* const> rows, std::size_t stride, std::size_t count,
                 float* out) {
  HWY_DYNAMIC_DISPATCH(SmallMedianHere)(rows, stride, count, out);
}

void SmoothBilaterally(const BilateralRow& row, const float* centres, std::size_t count,
                       float* out) {
  HWY_DYNAMIC_DISPATCH(SmoothBilaterallyHere)(row, centres, count, out);
}

}  // namespace sluice::cpu
#endif
