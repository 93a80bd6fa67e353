#include "kernels/cpu/nonlinear/simd_bilateral.h"

#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/nonlinear/simd_bilateral.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

// Sums the differences from the centre, which are small where their weight is not.
template <int kChannels, bool kSkipsNan, int kCount = kChannels == 1 ? 4 : 1>
class WeightedMeans {
 public:
  static constexpr std::size_t kSamples = kCount * kLanes;

  HWY_INLINE WeightedMeans(const BilateralRow& row, std::size_t x) : row_(row), x_(x) {
    for (Pack<kCount>& total : totals_)
      total = Each<kCount>([]() HWY_ATTR { return hn::Zero(kFloats); });
  }

  HWY_INLINE void Add(const Neighbour& neighbour) {
    const auto difference = [&](int c, int v) HWY_ATTR {
      return hn::Sub(hn::LoadU(kFloats, neighbour.samples + At(c, v)),
                     hn::LoadU(kFloats, row_.centres + At(c, v)));
    };
    Pack<kCount> halvings;
    HWY_UNROLL(4)
    for (int v = 0; v < kCount; ++v) {
      Vector d = kChannels == 1 ? difference(0, v) : hn::Abs(difference(0, v));
      for (int c = 1; c < kChannels; ++c) d = hn::Add(d, hn::Abs(difference(c, v)));
      d = hn::Mul(d, hn::Set(kFloats, row_.colour));
      halvings.parts[v] = hn::MulAdd(d, d, hn::Set(kFloats, neighbour.far));
    }
    const Pack<kCount> weights = Halved(halvings);
    HWY_UNROLL(4)
    for (int v = 0; v < kCount; ++v) {
      const auto present = [&](Vector value) HWY_ATTR {
        return kSkipsNan ? hn::IfThenZeroElse(hn::IsNaN(halvings.parts[v]), value) : value;
      };
      const Vector weight = present(weights.parts[v]);
      for (int c = 0; c < kChannels; ++c) {
        totals_[c].parts[v] = hn::MulAdd(weight, present(difference(c, v)), totals_[c].parts[v]);
      }
      totals_[kChannels].parts[v] = hn::Add(totals_[kChannels].parts[v], weight);
    }
  }

  HWY_INLINE void Store(bool first, bool last, float* sums) const {
    HWY_UNROLL(4)
    for (int v = 0; v < kCount; ++v) {
      Vector own_weight = hn::Set(kFloats, 1);  // Or NaN, for a centre that is not finite.
      for (int c = 0; c < kChannels; ++c) {
        own_weight =
            hn::MulAdd(hn::LoadU(kFloats, row_.centres + At(c, v)), hn::Zero(kFloats), own_weight);
      }
      const auto total = [&](int c) HWY_ATTR {
        const Vector before = first ? (c == kChannels ? own_weight : hn::Zero(kFloats))
                                    : hn::LoadU(kFloats, sums + At(c, v));
        return hn::Add(before, totals_[c].parts[v]);
      };
      const Vector share = hn::Div(hn::Set(kFloats, 1), total(kChannels));
      for (int c = 0; c < kChannels; ++c) {
        const Vector mean =
            hn::MulAdd(total(c), share, hn::LoadU(kFloats, row_.centres + At(c, v)));
        hn::StoreU(last ? mean : total(c), kFloats, sums + At(c, v));
      }
      if (!last) hn::StoreU(total(kChannels), kFloats, sums + At(kChannels, v));
    }
  }

 private:
  [[nodiscard]] std::size_t At(int channel, int part) const {
    return channel * row_.pitch + x_ + part * kLanes;
  }

  const BilateralRow& row_;
  std::size_t x_;
  Pack<kCount> totals_[kChannels + 1];
};

template <int kChannels, bool kSkipsNan>
HWY_FLATTEN void Weigh(BilateralRow row, std::span<const Neighbour> neighbours, bool first,
                       bool last, float* sums, const Prefetch& ahead) {
  using Means = WeightedMeans<kChannels, kSkipsNan>;
  ForEachBlock<Means::kSamples>(RoundUp(row.count, Means::kSamples), ahead,
                                [&](std::size_t x) HWY_ATTR {
                                  Means means(row, x);
                                  for (const Neighbour& neighbour : neighbours)
                                    means.Add(neighbour);
                                  means.Store(first, last, sums);
                                });
}

}  // namespace

void WeighNeighboursHere(const BilateralRow& row, std::span<const Neighbour> neighbours, bool first,
                         bool last, float* sums, const Prefetch& ahead) {
  const auto alone = row.skips_nan ? Weigh<1, true> : Weigh<1, false>;
  (row.joint ? Weigh<3, false> : alone)(row, neighbours, first, last, sums, ahead);
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(WeighNeighboursHere);

void WeighNeighbours(const BilateralRow& row, std::span<const Neighbour> neighbours, bool first,
                     bool last, float* sums, const Prefetch& ahead) {
  HWY_DYNAMIC_DISPATCH(WeighNeighboursHere)(row, neighbours, first, last, sums, ahead);
}

}  // namespace sluice::cpu
#endif
