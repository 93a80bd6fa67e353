#include "kernels/cuda/fusions.h"

#include <array>

#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/point/forms.h"
#include "kernels/cuda/point/tone_list.h"
#include "kernels/cuda/tensor/forms.h"

namespace sluice::cuda {
namespace {

constexpr bool AppliesAlways(std::string_view /*implementation*/, const Target& /*target*/) {
  return true;
}

// Of those that take as many passes, the first wins.
constexpr std::array kFusions{
    Fusion{kTensorName, CountTensorChain, PrepareTensorChain,
           [](std::string_view implementation, const Target& target) {
             return target.sm >= kLeastTensorSm &&
                    (implementation == kAutomatic || implementation == kTensorName);
           },
           kMostBandBytes},
    Fusion{"fused", CountFusable, PrepareFused,
           [](std::string_view implementation, const Target& /*target*/) {
             return implementation == kAutomatic;
           }},
    Fusion{"resample", CountResize, PrepareResize, AppliesAlways, kByteTableBytes},
    Fusion{kPointName, CountPoints, PreparePoints, AppliesAlways, kByteTableBytes},
};

}  // namespace

Fused Fuse(std::span<const PassBatch> passes, const Target& target) {
  Fused best;
  for (const Fusion& fusion : kFusions) {
    if (passes.size() == 1 || !fusion.applies(passes.front().implementation, target)) continue;
    if (const std::size_t count = fusion.count(passes); count > best.count) best = {&fusion, count};
  }
  return best;
}

}  // namespace sluice::cuda
