#include "kernels/cpu/nonlinear/simd_nl_means.h"

#include <cmath>
#include <type_traits>

#include "common/operations/nl_means.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/nonlinear/simd_nl_means.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

template <class Side>
HWY_INLINE Vector SumOfSide(const float* first, std::ptrdiff_t step, Side patch) {
  Vector sum = hn::LoadU(kFloats, first);
  for (int i = 1; i < patch; ++i) sum = hn::Add(sum, hn::LoadU(kFloats, first + i * step));
  return sum;
}

// Squared differences go to a ring of rows. Each output row sums those down, and then across.
// Nothing is subtracted from a running sum, so a NaN or a huge value spoils only its own patches.
template <int kChannels, class Side>
HWY_FLATTEN void WeighAt(const PatchPlanes planes, std::ptrdiff_t offset, Side patch) {
  constexpr int kCount = 2;
  const auto load = [](const float* at) HWY_ATTR { return hn::LoadU(kFloats, at); };
  const Vector most_halvings = hn::Set(kFloats, -std::log2(NlMeans::kLeastWeight));
  float* const columns = planes.scratch + patch * planes.scratch_pitch;
  for (int row = 0; row < planes.height + patch - 1; ++row) {
    const float* own = planes.corner + row * planes.pitch;
    float* const squares = planes.scratch + row % patch * planes.scratch_pitch;
    for (int x = 0; x < planes.width + patch - 1; x += kLanes) {
      Vector sum = hn::Zero(kFloats);
      for (int c = 0; c < kChannels; ++c) {
        const float* at = own + c * planes.channel_pitch + x;
        const Vector difference = hn::Sub(load(at), load(at + offset));
        sum = hn::MulAdd(difference, difference, sum);
      }
      hn::StoreU(sum, kFloats, squares + x);
      hn::StoreU(SumOfSide(planes.scratch + x, planes.scratch_pitch, patch), kFloats, columns + x);
    }
    if (row < patch - 1) continue;
    const float* centres = own - patch / 2 * planes.pitch + patch / 2 + offset;
    float* const sums = planes.sums + planes.sums_pitch * (row - patch + 1) * (kChannels + 1);
    for (int x = 0; x < planes.width; x += kCount * kLanes) {
      Pack<kCount> halvings;
      for (int v = 0; v < kCount; ++v) {
        const Vector sum = SumOfSide(columns + x + v * kLanes, 1, patch);
        halvings.parts[v] = hn::Mul(sum, hn::Set(kFloats, planes.falloff));
      }
      const Pack<kCount> weights = Halved(halvings);
      for (int v = 0; v < kCount; ++v) {
        const auto counts = hn::Le(halvings.parts[v], most_halvings);
        const std::size_t at = x + v * kLanes;
        for (int c = 0; c <= kChannels; ++c) {
          Vector term = weights.parts[v];
          if (c < kChannels) term = hn::Mul(term, load(centres + c * planes.channel_pitch + at));
          float* const sum = sums + c * planes.sums_pitch + at;
          hn::StoreU(hn::Add(load(sum), hn::IfThenElseZero(counts, term)), kFloats, sum);
        }
      }
    }
  }
}

}  // namespace

void WeighPatchesHere(const PatchPlanes& planes, std::ptrdiff_t offset) {
  const auto weigh = [&](auto patch) HWY_ATTR {
    planes.channels == 3 ? WeighAt<3>(planes, offset, patch) : WeighAt<1>(planes, offset, patch);
  };
  constexpr std::integral_constant<int, 7> kUsual;
  planes.patch == kUsual ? weigh(kUsual) : weigh(planes.patch);
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

HWY_EXPORT(WeighPatchesHere);

void WeighPatches(const PatchPlanes& planes, std::ptrdiff_t offset) {
  HWY_DYNAMIC_DISPATCH(WeighPatchesHere)(planes, offset);
}

}  // namespace sluice::cpu
#endif
