#include "kernels/cpu/linear/simd_box.h"

#include <cstdint>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/linear/simd_box.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {

constexpr int kWidestDirectRun = 9;

template <class Both, class Sample = Both::first_type, class Sum = Both::second_type>
HWY_FLATTEN void MoveSumsHere(const Sample* entering, const Sample* leaving, std::size_t count,
                              Sum* sums, const Prefetch& ahead) {
  static constexpr hn::Repartition<hwy::MakeSigned<Sum>, Floats> kTag;
  constexpr std::size_t kStep = hn::MaxLanes(kTag);
  const hn::Rebind<Sample, decltype(kTag)> narrow;
  auto* const all = reinterpret_cast<hwy::MakeSigned<Sum>*>(sums);
  ForEachBlock<4 * kStep>(RoundUp(count, 4 * kStep), ahead, [&](std::size_t first) HWY_ATTR {
    HWY_UNROLL(4)
    for (std::size_t x = first; x < first + 4 * kStep; x += kStep) {
      const auto change = hn::Sub(hn::PromoteTo(kTag, hn::LoadU(narrow, entering + x)),
                                  hn::PromoteTo(kTag, hn::LoadU(narrow, leaving + x)));
      hn::StoreU(hn::Add(hn::LoadU(kTag, all + x), change), kTag, all + x);
    }
  });
}

// A run is the difference of two totals from the row's start. A total is that of as many pixels
// before as a vector has lanes, and those pixels. That way it needs no shuffle, whatever the
// stride.
template <class Sum>
HWY_FLATTEN void SumRunsHere(BoxRows<Sum> rows, int width, std::size_t count, float scale,
                             float* out) {
  const hn::Repartition<Sum, Floats> tag;
  constexpr std::size_t kStep = hn::MaxLanes(tag);
  static_assert(kStep <= kBoxMargin);
  const std::size_t stride = rows.stride;
  const hn::RebindToSigned<Floats> wide;
  const auto store_run = [&](auto run, std::size_t x) HWY_ATTR {
    const auto store = [&](auto sums, std::size_t at) HWY_ATTR {
      hn::StoreU(hn::Mul(hn::ConvertTo(kFloats, sums), hn::Set(kFloats, scale)), kFloats, out + at);
    };
    if constexpr (sizeof(Sum) == sizeof(float)) {
      store(hn::BitCast(wide, run), x);
    } else {
      store(hn::PromoteLowerTo(wide, run), x);
      store(hn::PromoteUpperTo(wide, run), x + kLanes);
    }
  };
  if (width <= kWidestDirectRun) {
    for (std::size_t x = 0; x < count; x += 2 * kStep) {
      auto first = hn::Zero(tag);
      auto second = first;
      for (const Sum* at = rows.columns + x; at < rows.columns + x + width * stride; at += stride) {
        first = hn::Add(first, hn::LoadU(tag, at));
        second = hn::Add(second, hn::LoadU(tag, at + kStep));
      }
      store_run(first, x);
      store_run(second, x + kStep);
    }
    return;
  }
  const std::size_t padded = count + (width - 1) * stride;
  const auto back = [&](const Sum* row, std::size_t pixels)
                        HWY_ATTR { return hn::LoadU(tag, row - pixels * stride); };
  HWY_UNROLL(2)
  for (std::size_t x = 0; x < padded; x += kStep) {
    const Sum* at = rows.columns + x;
    hn::StoreU(hn::Add(hn::Add(back(at, 0), back(at, 1)), hn::Add(back(at, 2), back(at, 3))), tag,
               rows.fours + x);
  }
  for (std::size_t first = 0; first < kStep * stride; first += kStep) {
    auto total = hn::Zero(tag);
    HWY_UNROLL(2)
    for (std::size_t x = first; x < padded; x += kStep * stride) {
      auto more = back(rows.fours + x, 0);
      HWY_UNROLL(8)
      for (std::size_t i = 4; i < kStep; i += 4) more = hn::Add(more, back(rows.fours + x, i));
      total = hn::Add(total, more);
      hn::StoreU(total, tag, rows.totals + x);
    }
  }
  const Sum* const ends = rows.totals + (width - 1) * stride;
  HWY_UNROLL(2)
  for (std::size_t x = 0; x < count; x += kStep) {
    store_run(hn::Sub(hn::LoadU(tag, ends + x), back(rows.totals + x, 1)), x);
  }
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

template <class Sample, class Sum>
void MoveSums(const Sample* entering, const Sample* leaving, std::size_t count, Sum* sums,
              const Prefetch& ahead) {
  using Both = std::pair<Sample, Sum>;  // The macro takes no comma.
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(MoveSumsHere<Both>)(entering, leaving, count, sums, ahead);
}

template <class Sum>
void SumRuns(const BoxRows<Sum>& rows, int width, std::size_t count, float scale, float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(SumRunsHere<Sum>)(rows, width, count, scale, out);
}

template decltype(MoveSums<std::uint8_t, std::uint16_t>) MoveSums;
template decltype(MoveSums<std::uint8_t, std::uint32_t>) MoveSums;
template decltype(MoveSums<std::uint16_t, std::uint32_t>) MoveSums;
template decltype(MoveSums<std::int16_t, std::uint32_t>) MoveSums;
template decltype(SumRuns<std::uint16_t>) SumRuns;
template decltype(SumRuns<std::uint32_t>) SumRuns;

}  // namespace sluice::cpu
#endif
