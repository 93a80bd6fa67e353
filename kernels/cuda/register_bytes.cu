// The instances of register_bytes.cuh, and when they apply.

#include "kernels/cuda/register_bytes.cuh"

#include <cstdint>

#include "kernels/cuda/implementations.h"

namespace sluice::cuda {
namespace {

template <int kChannels, int... kSizes>
Prepare* Find(int size, std::integer_sequence<int, kSizes...> /*sizes*/) {
  Prepare* found = nullptr;
  ((found = size == kSizes ? PrepareBytes<kSizes, kChannels, ByteTiling(kSizes)> : found), ...);
  return found;
}

}  // namespace

Prepare* FindByteRegister(const PassBatch& batch) {
  const PassSettings& settings = batch.settings;
  const Kernel& kernel = batch.kernel();
  const auto whole_words = [&](const PassImage& image) {
    return image.width * settings.channels % kBytesInThread == 0;
  };
  const bool applies = settings.input_type == SampleType::kU8 &&
                       settings.output_type == SampleType::kU8 && !settings.finish.reads_input() &&
                       kernel.IsCentredSquare() &&
                       settings.outside == std::clamp(std::floor(settings.outside), 0.0F, 255.0F) &&
                       std::isnormal(std::ldexp(settings.finish.gain, 149 - TapExponent(kernel))) &&
                       std::ranges::all_of(batch.images, whole_words) && batch.SharesTaps();
  if (!applies) return nullptr;
  if (settings.channels == 1) return Find<1>(kernel.width(), ByteSizes{});
  if (settings.channels == 3) return Find<3>(kernel.width(), RgbByteSizes{});
  return settings.channels == 4 ? Find<4>(kernel.width(), ByteSizes{}) : nullptr;
}

}  // namespace sluice::cuda
