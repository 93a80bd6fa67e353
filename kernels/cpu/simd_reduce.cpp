#include "kernels/cpu/simd_reduce.h"

#include <algorithm>
#include <array>
#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd_reduce.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

// A few vectors of a reduction.
template <Reduction kReduction, class T>
class Block {
 public:
  using Tag = hn::Repartition<T, Floats>;
  static constexpr std::size_t kStep = hn::MaxLanes(Tag());
  static constexpr std::size_t kVectors = std::min<std::size_t>(4, kSlack / kStep);
  static constexpr std::size_t kSamples = kVectors * kStep;

  HWY_INLINE Block(std::span<const T* const> rows, std::size_t x) {
    const std::size_t second = 1 - rows.size() % 2;  // So that pairs are left.
    HWY_UNROLL(4)
    for (std::size_t v = 0; v < kVectors; ++v) values_[v] = Load(rows[0] + x, v);
    if (second == 1) {
      Take(rows[1] + x);
    } else if constexpr (kLosesNan) {
      for (std::size_t v = 0; v < kVectors; ++v) nans_[v] = hn::IsNaN(values_[v]);
    }
    for (std::size_t i = second + 1; i < rows.size(); i += 2) {
      HWY_UNROLL(4)
      for (std::size_t v = 0; v < kVectors; ++v) {
        values_[v] = Reduced(values_[v], Joined(Load(rows[i] + x, v), Load(rows[i + 1] + x, v), v));
      }
    }
  }

  HWY_INLINE void Take(const T* samples) {
    HWY_UNROLL(4)
    for (std::size_t v = 0; v < kVectors; ++v) values_[v] = Joined(values_[v], Load(samples, v), v);
  }

  HWY_INLINE void Store(T* out) const {
    HWY_UNROLL(4)
    for (std::size_t v = 0; v < kVectors; ++v) {
      auto value = values_[v];
      if constexpr (kLosesNan)
        value = hn::Or(value, hn::VecFromMask(Tag(), nans_[v]));  // All ones is a NaN.
      hn::StoreU(value, Tag(), out + v * kStep);
    }
  }

 private:
  static constexpr bool kLosesNan = hwy::IsFloat<T>() && kReduction != Reduction::kSum;

  static HWY_INLINE hn::Vec<Tag> Load(const T* samples, std::size_t v) {
    return hn::LoadU(Tag(), samples + v * kStep);
  }

  static HWY_INLINE hn::Vec<Tag> Reduced(hn::Vec<Tag> one, hn::Vec<Tag> other) {
    if constexpr (kReduction == Reduction::kSum) return hn::Add(one, other);
    return kReduction == Reduction::kMinimum ? hn::Min(one, other) : hn::Max(one, other);
  }

  // One comparison finds a NaN in either.
  HWY_INLINE hn::Vec<Tag> Joined(hn::Vec<Tag> one, hn::Vec<Tag> other, std::size_t v) {
    if constexpr (kLosesNan) nans_[v] = hn::Or(nans_[v], hn::IsEitherNaN(one, other));
    return Reduced(one, other);
  }

  hn::Vec<Tag> values_[kVectors];
  hn::Mask<Tag> nans_[kVectors]{};
};

// `kRows` is their number, or zero for any. For a few, the loop over them is unrolled, and their
// addresses stay in registers.
template <Reduction kReduction, bool kTwo, std::size_t kRows, class T>
HWY_FLATTEN void ReduceRows(std::span<const T* const> all, std::size_t count, T* out, T* lower,
                            const Prefetch& ahead) {
  using Part = Block<kReduction, T>;
  std::array<const T*, kRows> few{};
  std::copy_n(all.begin(), kRows, few.begin());
  const auto rows = kRows > 0 ? std::span<const T* const>(few) : all;
  ForEachBlock<Part::kSamples>(count, ahead, [&](std::size_t x) HWY_ATTR {
    if constexpr (kTwo) {
      const Part shared(rows.subspan(1, rows.size() - 2), x);
      const auto finish = [&](Part window, const T* row, T* result) HWY_ATTR {
        window.Take(row + x);
        window.Store(result + x);
      };
      finish(shared, rows.front(), out);
      finish(shared, rows.back(), lower);
    } else {
      Part(rows, x).Store(out + x);
    }
  });
}

template <Reduction kReduction, class T>
auto* LoopFor(std::size_t rows, bool two) {
  constexpr std::array kOne{
      ReduceRows<kReduction, false, 0, T>, ReduceRows<kReduction, false, 0, T>,
      ReduceRows<kReduction, false, 2, T>, ReduceRows<kReduction, false, 3, T>,
      ReduceRows<kReduction, false, 4, T>, ReduceRows<kReduction, false, 5, T>};
  if (!two) return kOne[rows < kOne.size() ? rows : 0];
  if (rows == 4) return ReduceRows<kReduction, true, 4, T>;
  if (rows == 8) return ReduceRows<kReduction, true, 8, T>;
  return rows == 6 ? ReduceRows<kReduction, true, 6, T> : ReduceRows<kReduction, true, 0, T>;
}

}  // namespace

// `lower` is null for one window.
template <class T>
void ReduceHere(Reduction reduction, std::span<const T* const> rows, std::size_t count, T* out,
                T* lower, const Prefetch& ahead) {
  auto* loop_for = reduction == Reduction::kMinimum ? LoopFor<Reduction::kMinimum, T>
                                                    : LoopFor<Reduction::kMaximum, T>;
  if constexpr (hwy::IsFloat<T>()) {
    if (reduction == Reduction::kSum) loop_for = LoopFor<Reduction::kSum, T>;
  }
  loop_for(rows.size(), lower != nullptr)(rows, count, out, lower, ahead);
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

template <class T>
void Reduce(Reduction reduction, std::span<const T* const> rows, std::size_t count, T* out,
            const Prefetch& ahead) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(ReduceHere<T>)(reduction, rows, count, out, nullptr, ahead);
}

template <class T>
void ReduceTwo(Reduction reduction, std::span<const T* const> rows, std::size_t count, T* upper,
               T* lower) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(ReduceHere<T>)(reduction, rows, count, upper, lower, {});
}

template decltype(Reduce<std::uint8_t>) Reduce;
template decltype(Reduce<std::uint16_t>) Reduce;
template decltype(Reduce<std::int16_t>) Reduce;
template decltype(Reduce<float>) Reduce;
template decltype(ReduceTwo<std::uint8_t>) ReduceTwo;
template decltype(ReduceTwo<std::uint16_t>) ReduceTwo;
template decltype(ReduceTwo<std::int16_t>) ReduceTwo;
template decltype(ReduceTwo<float>) ReduceTwo;

}  // namespace sluice::cpu
#endif
