#include "kernels/cpu/nonlinear/simd_extremum.h"

#include <array>
#include <cmath>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/nonlinear/simd_extremum.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

// Of each row of a disk, as Footprint::Reaches has them.
template <int kRadius>
constexpr auto kReaches = [] {
  std::array<int, 2 * kRadius + 1> reaches{};
  for (int y = -kRadius; y <= kRadius; ++y) {
    int& reach = reaches[y + kRadius] = kRadius;
    while (reach * reach + y * y > kRadius * kRadius) --reach;
  }
  return reaches;
}();

// Goes down a column of vectors. Each row is loaded once, and joins the windows that are under way.
template <class T, bool kMaximum, int kRadius>
HWY_FLATTEN bool WalkDown(std::span<const T* const> rows, std::size_t stride, std::size_t count,
                          std::span<T* const> out, const Prefetch& ahead) {
  using Tag = hn::Repartition<T, Floats>;
  using V = hn::Vec<Tag>;
  const auto best = [](V one, V other)
                        HWY_ATTR { return kMaximum ? hn::Max(one, other) : hn::Min(one, other); };
  auto nans = hn::MaskFalse(Tag());
  constexpr std::size_t kStep = hn::MaxLanes(Tag());
  constexpr std::size_t kVectors =
      kRadius == 1 && kStep <= kSlack / 4 ? 4 : 2;  // As many as the registers hold.
  ForEachBlock<kVectors * kStep>(count, ahead, [&](std::size_t x) HWY_ATTR {
    V windows[kVectors][2 * kRadius]{};  // The first has one row so far, the second two, and so on.
    const auto take = [&](const T* row, std::size_t v) HWY_ATTR {
      const T* const middle = row + x + kRadius * stride + v * kStep;
      V runs[kRadius + 1]{hn::LoadU(Tag(), middle)};
      if constexpr (hwy::IsFloat<T>()) nans = hn::Or(nans, hn::IsNaN(runs[0]));
      HWY_UNROLL(4)
      for (int reach = 1; reach <= kRadius; ++reach) {
        const V left = hn::LoadU(Tag(), middle - reach * stride);
        runs[reach] = best(runs[reach - 1], best(left, hn::LoadU(Tag(), middle + reach * stride)));
      }
      const auto run = [&](int i) HWY_ATTR { return runs[kReaches<kRadius>[i]]; };
      const V done = best(windows[v][2 * kRadius - 1], run(2 * kRadius));
      HWY_UNROLL(8)
      for (int i = 2 * kRadius - 1; i > 0; --i) windows[v][i] = best(windows[v][i - 1], run(i));
      windows[v][0] = run(0);
      return done;
    };
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < 2 * kRadius * kVectors; ++i) take(rows[i / kVectors], i % kVectors);
    for (std::size_t i = 0; i < out.size(); ++i) {
      const T* const row = rows[2 * kRadius + i];
      T* const results = out[i] + x;
      HWY_UNROLL(4)
      for (std::size_t v = 0; v < kVectors; ++v)
        hn::StoreU(take(row, v), Tag(), results + v * kStep);
    }
  });
  if constexpr (hwy::IsFloat<T>()) {  // The halo is in the middle of no window.
    for (const T* row : rows.first(out.size() + 2 * kRadius)) {
      for (std::size_t i = 0; i < kRadius * stride; ++i) {
        if (std::isunordered(row[i], row[count + kRadius * stride + i])) return false;
      }
    }
  }
  return hn::AllFalse(Tag(), nans);
}

template <class T, bool kMaximum>
auto* WalkFor(int radius) {
  if (radius == 1) return WalkDown<T, kMaximum, 1>;
  return radius == 2 ? WalkDown<T, kMaximum, 2> : WalkDown<T, kMaximum, 3>;
}

}  // namespace

template <class T>
bool SmallDiskExtremaHere(int radius, bool maximum, std::span<const T* const> rows,
                          std::size_t stride, std::size_t count, std::span<T* const> out,
                          const Prefetch& ahead) {
  return (maximum ? WalkFor<T, true> : WalkFor<T, false>)(radius)(rows, stride, count, out, ahead);
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

template <class T>
bool SmallDiskExtrema(int radius, bool maximum, std::span<const T* const> rows, std::size_t stride,
                      std::size_t count, std::span<T* const> out, const Prefetch& ahead) {
  HWY_EXPORT_T(Table, SmallDiskExtremaHere<T>);
  return HWY_DYNAMIC_DISPATCH_T(Table)(radius, maximum, rows, stride, count, out, ahead);
}

template decltype(SmallDiskExtrema<std::uint8_t>) SmallDiskExtrema;
template decltype(SmallDiskExtrema<std::uint16_t>) SmallDiskExtrema;
template decltype(SmallDiskExtrema<std::int16_t>) SmallDiskExtrema;
template decltype(SmallDiskExtrema<float>) SmallDiskExtrema;

}  // namespace sluice::cpu
#endif
