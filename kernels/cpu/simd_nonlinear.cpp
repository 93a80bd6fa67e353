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

// Scalable vectors cannot be put in an array, so this is one of samples, which the compiler keeps
// in registers.
template <int kSide, class T>
void SortMedians(const T* corners, MedianWindow square, std::size_t count, T* out) {
  constexpr int kCount = kSide * kSide;
  static constexpr auto kNetwork = SortingNetwork<kCount>();
  const hn::Repartition<T, Floats> tag;
  for (std::size_t x = 0; x < count; x += hn::Lanes(tag)) {
    HWY_ALIGN T window[kCount][hn::MaxLanes(tag)];
    auto has_nan = hn::Zero(tag);
#pragma GCC unroll 32
    for (int i = 0; i < kCount; ++i) {
      const auto value =
          hn::LoadU(tag, corners + x + i / kSide * square.pitch + i % kSide * square.stride);
      if constexpr (hwy::IsFloat<T>()) {
        has_nan = hn::Or(has_nan, hn::VecFromMask(tag, hn::IsNaN(value)));
      }
      hn::Store(value, tag, window[i]);
    }
#pragma GCC unroll 256
    for (std::size_t i = 0; i < kNetwork.size; ++i) {
      const auto [lower, upper] = kNetwork.exchanges[i];
      const auto a = hn::Load(tag, window[lower]);
      const auto b = hn::Load(tag, window[upper]);
      hn::Store(hn::Min(a, b), tag, window[lower]);
      hn::Store(hn::Max(a, b), tag, window[upper]);
    }
    hn::StoreU(hn::Or(hn::Load(tag, window[kCount / 2]), has_nan), tag, out + x);
  }
}

// The median is the largest value that most of the window reaches. This finds it bit by bit.
void CountMedians(const std::uint8_t* corners, MedianWindow window, std::size_t count,
                  std::uint8_t* out) {
  const hn::Repartition<std::uint8_t, Floats> bytes;
  const auto one = hn::Set(bytes, 1);
  const auto half = hn::Set(bytes, window.width * window.height / 2);
  for (std::size_t x = 0; x < count; x += hn::Lanes(bytes)) {
    auto median = hn::Zero(bytes);
    for (int bit = 128; bit > 0; bit /= 2) {
      const auto trial = hn::Or(median, hn::Set(bytes, bit));
      auto reached = hn::Zero(bytes);
      for (int i = 0; i < window.height; ++i) {
        const std::uint8_t* const row = corners + x + i * window.pitch;
        auto in_row = hn::Zero(bytes);  // Its own sum, so that rows do not wait for each other.
        for (int j = 0; j < window.width; ++j) {
          const auto sample = hn::LoadU(bytes, row + j * window.stride);
          in_row = hn::MaskedAddOr(in_row, hn::Ge(sample, trial), in_row, one);
        }
        reached = hn::Add(reached, in_row);
      }
      median = hn::IfThenElse(hn::Gt(reached, half), trial, median);
    }
    hn::StoreU(median, bytes, out + x);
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

template <class T>
void KeepExtremeHere(T* values, const T* others, std::size_t count, bool maximum) {
  const hn::Repartition<T, Floats> tag;
  for (std::size_t x = 0; x < count; x += hn::Lanes(tag)) {
    const auto a = hn::LoadU(tag, values + x);
    const auto b = hn::LoadU(tag, others + x);
    auto kept = maximum ? hn::Max(a, b) : hn::Min(a, b);
    if constexpr (hwy::IsFloat<T>()) {
      kept = hn::Or(kept, hn::VecFromMask(tag, hn::IsEitherNaN(a, b)));  // All ones is a NaN.
    }
    hn::StoreU(kept, tag, values + x);
  }
}

template <class T>
void MediansHere(const T* corners, const MedianWindow& window, std::size_t count, T* out) {
  if constexpr (!hwy::IsFloat<T>()) {
    if (!HasNetwork(window.width, window.height)) return CountMedians(corners, window, count, out);
  }
  (window.width == 3 ? SortMedians<3, T> : SortMedians<5, T>)(corners, window, count, out);
}

void SmoothBilaterallyHere(const BilateralRow& row, const float* centres, std::size_t count,
                           float* out, Checkpoint& checkpoint) {
  const std::size_t side = 2 * row.reaches.size() - 1;
  const auto smooth = row.channels == 3 ? SmoothVector<true> : SmoothVector<false>;
  for (std::size_t x = 0; x < count; x += hn::Lanes(Floats())) {
    checkpoint.Spend(4 * side * side);
    smooth(row, centres + x, count + kSlack, out + x);
  }
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(SmoothBilaterallyHere);

void KeepExtreme(float* values, const float* others, std::size_t count, bool maximum) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(KeepExtremeHere<float>)(values, others, count, maximum);
}

void KeepExtreme(std::uint8_t* values, const std::uint8_t* others, std::size_t count,
                 bool maximum) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(KeepExtremeHere<std::uint8_t>)(values, others, count, maximum);
}

void Medians(const float* corners, const MedianWindow& window, std::size_t count, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(MediansHere<float>)(corners, window, count, out);
}

void Medians(const std::uint8_t* corners, const MedianWindow& window, std::size_t count,
             std::uint8_t* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(MediansHere<std::uint8_t>)(corners, window, count, out);
}

void SmoothBilaterally(const BilateralRow& row, const float* centres, std::size_t count, float* out,
                       Checkpoint& checkpoint) {
  HWY_DYNAMIC_DISPATCH(SmoothBilaterallyHere)(row, centres, count, out, checkpoint);
}

}  // namespace sluice::cpu
#endif
