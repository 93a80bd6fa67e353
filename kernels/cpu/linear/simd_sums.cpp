#include "kernels/cpu/linear/simd_sums.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/linear/simd_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

// sum += weight * sample. Left to choose the instruction's form, gcc moves the sums from register
// to register and spills some, which costs a fifth of the speed.
HWY_INLINE void AddProduct(Vector weight, Vector sample, Vector& sum) {
#if HWY_TARGET <= HWY_AVX2
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(weight.raw), "v"(sample.raw));
#else
  sum = hn::MulAdd(weight, sample, sum);
#endif
}

// Outputs that stay in registers until they are complete. Eight independent sums keep both
// multiply-add units busy only just; ten leave some slack.
class Block {
 public:
  static constexpr int kVectors = kLanes == 16 ? 4 : 2;
  static constexpr std::size_t kSamples = kVectors * kLanes;
  // The weights that the other registers hold.
  static constexpr int kTallestStrip = kLanes == 16 ? 7 : 5;

  HWY_INLINE Block() {
    HWY_UNROLL(8)
    for (auto& row : sums_) {
      HWY_UNROLL(8)
      for (Vector& sum : row) sum = hn::Zero(kFloats);
    }
  }

  // Adds kHeight rows of the kernel from `top`. For a column of them, each sample is loaded once.
  // No tap is padded with zero, as that would spread a NaN.
  template <int kHeight>
  HWY_INLINE void AddStrip(const float* const* rows, const Columns& columns, int top,
                           std::size_t stride, std::size_t x) {
    const float* taps = columns.taps + top;
    int left = columns.width;
    do {
      Vector weights[kHeight];
      HWY_UNROLL(8)
      for (int i = 0; i < kHeight; ++i) weights[i] = hn::Set(kFloats, taps[i]);
      HWY_UNROLL(16)
      for (int row = 0; row < kRowsAtOnce + kHeight - 1; ++row) {
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) {
          const Vector sample = hn::LoadU(kFloats, rows[top + row] + x + v * kLanes);
          HWY_UNROLL(8)
          for (int r = 0; r < kRowsAtOnce; ++r) {
            if (r <= row && row - r < kHeight) AddProduct(weights[row - r], sample, sums_[r][v]);
          }
        }
      }
      taps += columns.pitch;
      x += stride;
    } while (--left > 0);
  }

  // A loop for each height: given a choice in one loop, gcc loads the samples first and spills
  // them.
  template <int kHeight = 1>
  HWY_INLINE void AddRuns(const float* const* rows, const TapRun* run, const TapRun* end,
                          std::size_t stride, std::size_t x) {
    for (; run != end && run->height == kHeight; ++run) {
      AddStrip<kHeight>(rows, {.taps = run->column, .width = 1}, run->top, 0, x + run->x * stride);
    }
    if constexpr (kHeight < TapRun::kTallest) AddRuns<kHeight + 1>(rows, run, end, stride, x);
  }

  // For a small kernel, the loops' own cost would be as large as that of the sums. `taps` are as
  // Columns has them, and then those across.
  template <int kSide, bool kSeparable>
  HWY_INLINE void AddUnrolled(const float* const* rows, const Vector* taps, std::size_t stride,
                              std::size_t x) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      HWY_UNROLL(16)
      for (int row = 0; row < kRowsAtOnce + kSide - 1; ++row) {
        Vector samples[kSide];
        HWY_UNROLL(8)
        for (int j = 0; j < kSide; ++j)
          samples[j] = hn::LoadU(kFloats, rows[row] + x + j * stride + v * kLanes);
        if constexpr (kSeparable) {
          samples[0] = hn::Mul(samples[0], taps[kSide]);
          HWY_UNROLL(8)
          for (int j = 1; j < kSide; ++j)
            samples[0] = hn::MulAdd(samples[j], taps[kSide + j], samples[0]);
        }
        HWY_UNROLL(32)
        for (int tap = 0; tap < (kSeparable ? kSide : kSide * kSide); ++tap) {
          const int r = row - tap % kSide;
          if (r >= 0 && r < kRowsAtOnce)
            sums_[r][v] = hn::MulAdd(taps[tap], samples[tap / kSide], sums_[r][v]);
        }
      }
    }
  }

  template <bool kPastCache>
  HWY_INLINE void StoreFloats(const OutputRows& out, std::size_t x) const {
    HWY_UNROLL(8)
    for (int r = 0; r < kRowsAtOnce; ++r) {
      float* const row = reinterpret_cast<float*>(out.rows[r]) + x;
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) {
        kPastCache ? hn::Stream(sums_[r][v], kFloats, row + v * kLanes)
                   : hn::StoreU(sums_[r][v], kFloats, row + v * kLanes);
      }
    }
  }

  HWY_INLINE void StoreBytes(const OutputRows& out, std::size_t x) const {
    const hn::CappedTag<std::uint8_t, kSamples> bytes;
    HWY_UNROLL(8)
    for (int r = 0; r < kRowsAtOnce; ++r) {
      // A row that is too short for a vector of bytes stands in it twice.
      const auto sums = [&](std::size_t v) HWY_ATTR { return sums_[r][v % kVectors]; };
      hn::StoreU(hn::ResizeBitCast(bytes, Rounded<std::uint8_t>(sums)), bytes,
                 reinterpret_cast<std::uint8_t*>(out.rows[r]) + x);
    }
  }

  HWY_INLINE void StoreAny(const OutputRows& out, std::size_t x) const {
    if (out.store == Store::kBytes) return StoreBytes(out, x);
    out.store == Store::kFloats ? StoreFloats<false>(out, x) : StoreFloats<true>(out, x);
  }

 private:
  Vector sums_[kRowsAtOnce][kVectors];
};

template <class RowAt>
HWY_INLINE void SumOneRow(const RowAt& row_at, std::span<const float> taps, std::size_t count,
                          float* out, const Prefetch& ahead) {
  constexpr int kVectors = 8;
  ForEachBlock<kVectors * kLanes>(count, ahead, [&](std::size_t x) HWY_ATTR {
    Vector sums[kVectors];
    HWY_UNROLL(8)
    for (Vector& sum : sums) sum = hn::Zero(kFloats);
    for (std::size_t i = 0; i < taps.size(); ++i) {
      const Vector weight = hn::Set(kFloats, taps[i]);
      const auto* const row = row_at(i) + x;
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = hn::MulAdd(weight, LoadAsFloats(row + v * kLanes), sums[v]);
      }
    }
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], kFloats, out + x + v * kLanes);
  });
}

template <int kSide, bool kSeparable, Store kStore = Store::kFloats>
HWY_NOINLINE HWY_FLATTEN void CorrelateUnrolled(const float* const* all_rows,
                                                const Columns& columns, std::size_t stride,
                                                std::size_t count, OutputRows out,
                                                const Prefetch& ahead) {
  if constexpr (kStore != Store::kBytes) {
    constexpr Store kNext = kStore == Store::kFloats ? Store::kFloatsPastCache : Store::kBytes;
    if (out.store != kStore)
      return CorrelateUnrolled<kSide, kSeparable, kNext>(all_rows, columns, stride, count, out,
                                                         ahead);
  }
  const float* rows[kRowsAtOnce + kSide - 1];
  std::copy_n(all_rows, std::size(rows), rows);
  Vector taps[(kSeparable ? 2 : kSide) * kSide];
  for (int i = 0; i < std::ssize(taps); ++i) {
    taps[i] = hn::Set(kFloats, kSeparable && i >= kSide
                                   ? columns.across[i - kSide]
                                   : columns.taps[i / kSide * columns.pitch + i % kSide]);
  }
  ForEachBlock<Block::kSamples>(count, ahead, [&](std::size_t x) HWY_ATTR {
    Block block;
    block.AddUnrolled<kSide, kSeparable>(rows, taps, stride, x);
    kStore == Store::kBytes ? block.StoreBytes(out, x)
                            : block.StoreFloats<kStore == Store::kFloatsPastCache>(out, x);
  });
}

// The kernel is cut into as few strips as may be: some of kHeight rows, and the rest of one less.
template <int kHeight = Block::kTallestStrip>
HWY_NOINLINE HWY_FLATTEN void CorrelateInStrips(const float* const* rows, Columns columns,
                                                std::size_t stride, std::size_t count,
                                                OutputRows out, const Prefetch& ahead) {
  const int strips = (columns.height + Block::kTallestStrip - 1) / Block::kTallestStrip;
  const int in_taller_strips = (columns.height - strips * (kHeight - 1)) * kHeight;
  if constexpr (kHeight > 1) {
    if (in_taller_strips <= 0)
      return CorrelateInStrips<kHeight - 1>(rows, columns, stride, count, out, ahead);
  }
  ForEachBlock<Block::kSamples>(count, ahead, [&](std::size_t x) HWY_ATTR {
    Block block;
    int top = 0;
    do {
      block.AddStrip<kHeight>(rows, columns, top, stride, x);
    } while ((top += kHeight) < in_taller_strips);
    if constexpr (2 * kHeight - 1 > Block::kTallestStrip) {
      for (; top < columns.height; top += kHeight - 1) {
        block.AddStrip<kHeight - 1>(rows, columns, top, stride, x);
      }
    }
    block.StoreAny(out, x);
  });
}

}  // namespace

HWY_FLATTEN void SumAlongSymmetricHere(const std::uint16_t* row, std::span<const float> taps,
                                       std::size_t stride, std::size_t count, float* out,
                                       const Prefetch& ahead) {
  constexpr int kVectors = 4;
  const hn::Repartition<std::uint16_t, Floats> words;
  const hn::RebindToSigned<Floats> wide;
  ForEachBlock<2 * kLanes * kVectors>(count, ahead, [&](std::size_t x) HWY_ATTR {
    // Splitting words into even and odd ones needs no shuffle.
    Vector even[kVectors];
    Vector odd[kVectors];
    const std::uint16_t* left = row + x + taps.size() / 2 * stride;
    const std::uint16_t* right = left;
    const float* tap = &taps[taps.size() / 2];
    Vector weight = hn::Set(kFloats, *tap);
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      const auto centre = hn::LoadU(words, left + 2 * kLanes * v);
      even[v] = hn::Mul(weight, hn::ConvertTo(kFloats, hn::PromoteEvenTo(wide, centre)));
      odd[v] = hn::Mul(weight, hn::ConvertTo(kFloats, hn::PromoteOddTo(wide, centre)));
    }
    while (tap != taps.data()) {
      weight = hn::Set(kFloats, *--tap);
      left -= stride;
      right += stride;
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) {
        const auto pair = hn::Add(hn::LoadU(words, left + 2 * kLanes * v),
                                  hn::LoadU(words, right + 2 * kLanes * v));
        even[v] =
            hn::MulAdd(weight, hn::ConvertTo(kFloats, hn::PromoteEvenTo(wide, pair)), even[v]);
        odd[v] = hn::MulAdd(weight, hn::ConvertTo(kFloats, hn::PromoteOddTo(wide, pair)), odd[v]);
      }
    }
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      hn::StoreInterleaved2(even[v], odd[v], kFloats, out + x + 2 * kLanes * v);
    }
  });
}

template <class Sample>
HWY_FLATTEN void SumDownHere(std::span<const Sample* const> rows, std::span<const float> taps,
                             std::size_t count, float* out) {
  SumOneRow([rows](std::size_t i) { return rows[i]; }, taps, count, out, {});
}

HWY_FLATTEN void SumAlongHere(const float* row, std::span<const float> taps, std::size_t stride,
                              std::size_t count, float* out, const Prefetch& ahead) {
  SumOneRow([=](std::size_t j) { return row + j * stride; }, taps, count, out, ahead);
}

void CorrelateHere(const float* const* rows, const Columns& columns, std::size_t stride,
                   std::size_t count, const OutputRows& out, const Prefetch& ahead) {
  if (columns.across != nullptr) {
    return columns.height == 3
               ? CorrelateUnrolled<3, true>(rows, columns, stride, count, out, ahead)
               : CorrelateUnrolled<5, true>(rows, columns, stride, count, out, ahead);
  }
  if (columns.width == 3 && columns.height == 3)
    return CorrelateUnrolled<3, false>(rows, columns, stride, count, out, ahead);
  CorrelateInStrips(rows, columns, stride, count, out, ahead);
}

HWY_FLATTEN void CorrelateRunsHere(const float* const* rows, std::span<const TapRun> runs,
                                   std::size_t stride, std::size_t count, OutputRows out,
                                   const Prefetch& ahead) {
  ForEachBlock<Block::kSamples>(count, ahead, [&](std::size_t x) HWY_ATTR {
    Block block;
    block.AddRuns(rows, runs.data(), runs.data() + runs.size(), stride, x);
    block.StoreAny(out, x);
  });
}

void CorrelateSpectraHere(std::span<const float* const> rows, const float* taps, std::size_t pitch,
                          std::size_t count, std::span<float* const> out) {
  const std::size_t height = rows.size() - out.size() + 1;
  const Vector signs = hn::OddEven(hn::Set(kFloats, 1), hn::Set(kFloats, -1));
  for (std::size_t x = 0; x < count; x += kLanes) {
    for (std::size_t first = 0; first < out.size(); first += kSpectraAtOnce) {
      for (std::size_t top = 0; top < height; top += kLongestSum) {
        // The samples times the taps' real parts, and times their imaginary parts.
        Vector by_real[kSpectraAtOnce];
        Vector by_imaginary[kSpectraAtOnce];
        HWY_UNROLL(8)
        for (int r = 0; r < kSpectraAtOnce; ++r) by_real[r] = by_imaginary[r] = hn::Zero(kFloats);
        for (std::size_t i = top; i < std::min(height, top + kLongestSum); ++i) {
          // There are more rows than the hardware follows by itself.
          hwy::Prefetch(taps + i * pitch + x + 16);
          hwy::Prefetch(rows[first + i + kSpectraAtOnce - 1] + x + 16);
          const Vector tap = hn::LoadU(kFloats, taps + i * pitch + x);
          const Vector real = hn::DupEven(tap);
          const Vector imaginary = hn::DupOdd(tap);
          HWY_UNROLL(8)
          for (int r = 0; r < kSpectraAtOnce; ++r) {
            const Vector sample = hn::LoadU(kFloats, rows[first + r + i] + x);
            by_real[r] = hn::MulAdd(sample, real, by_real[r]);
            by_imaginary[r] = hn::MulAdd(sample, imaginary, by_imaginary[r]);
          }
        }
        HWY_UNROLL(8)
        for (int r = 0; r < kSpectraAtOnce; ++r) {
          float* total = out[first + r] + x;
          const Vector sum = hn::MulAdd(hn::Reverse2(kFloats, by_imaginary[r]), signs, by_real[r]);
          hn::StoreU(top == 0 ? sum : hn::Add(sum, hn::LoadU(kFloats, total)), kFloats, total);
        }
      }
    }
  }
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(SumAlongHere);
HWY_EXPORT(SumAlongSymmetricHere);
HWY_EXPORT(CorrelateHere);
HWY_EXPORT(CorrelateRunsHere);
HWY_EXPORT(CorrelateSpectraHere);

template <class Sample>
void SumDown(std::span<const Sample* const> rows, std::span<const float> taps, std::size_t count,
             float* out) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(SumDownHere<Sample>)(rows, taps, count, out);
}

template decltype(SumDown<std::uint8_t>) SumDown;
template decltype(SumDown<std::uint16_t>) SumDown;
template decltype(SumDown<std::int16_t>) SumDown;
template decltype(SumDown<float>) SumDown;

void SumAlong(const float* row, std::span<const float> taps, std::size_t stride, std::size_t count,
              float* out, const Prefetch& ahead) {
  HWY_DYNAMIC_DISPATCH(SumAlongHere)(row, taps, stride, count, out, ahead);
}

void SumAlongSymmetric(const std::uint16_t* row, std::span<const float> taps, std::size_t stride,
                       std::size_t count, float* out, const Prefetch& ahead) {
  HWY_DYNAMIC_DISPATCH(SumAlongSymmetricHere)(row, taps, stride, count, out, ahead);
}

void Correlate(const float* const* rows, const Columns& columns, std::size_t stride,
               std::size_t count, const OutputRows& out, const Prefetch& ahead) {
  HWY_DYNAMIC_DISPATCH(CorrelateHere)(rows, columns, stride, count, out, ahead);
}

void CorrelateRuns(const float* const* rows, std::span<const TapRun> runs, std::size_t stride,
                   std::size_t count, const OutputRows& out, const Prefetch& ahead) {
  HWY_DYNAMIC_DISPATCH(CorrelateRunsHere)(rows, runs, stride, count, out, ahead);
}

void CorrelateSpectra(std::span<const float* const> rows, const float* taps, std::size_t pitch,
                      std::size_t count, std::span<float* const> out) {
  HWY_DYNAMIC_DISPATCH(CorrelateSpectraHere)(rows, taps, pitch, count, out);
}

}  // namespace sluice::cpu
#endif
