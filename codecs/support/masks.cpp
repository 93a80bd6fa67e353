#include "codecs/support/masks.h"

#include <algorithm>
#include <cmath>

#include "codecs/support/pixels.h"
#include "common/plan/channel_layout.h"

namespace sluice::codecs {

void MaskPixelsOf(ConstImageView pixels, std::span<const double> values,
                  std::span<std::byte> valid) {
  const auto equal = [wide = IsWide(pixels.shape.type)](double value, double sample) {
    return sample == (wide ? value : ToFloat(value)) || (std::isnan(value) && std::isnan(sample));
  };
  WithAnySampleType(pixels.shape.type, [&]<class Sample>(Sample /*type*/) {
    const auto* pixel = reinterpret_cast<const Sample*>(pixels.data);
    for (std::byte& has_data : valid) {
      if (std::equal(values.begin(), values.end(), pixel, equal)) has_data = std::byte{0};
      pixel += pixels.shape.channels;
    }
  });
}

void AppendMask(ImageView pixels, std::span<const std::byte> valid) {
  WithAnySampleType(pixels.shape.type, [&]<class Sample>(Sample /*type*/) {
    const std::size_t before = pixels.shape.channels - 1;
    const auto opaque = static_cast<Sample>(MaskValue(pixels.shape.type));
    auto* samples = reinterpret_cast<Sample*>(pixels.data);
    for (std::size_t i = valid.size(); i-- > 0;) {
      Sample* pixel = samples + i * (before + 1);
      pixel[before] = valid[i] == std::byte{0} ? Sample{} : opaque;
      for (std::size_t c = before; c-- > 0;) pixel[c] = samples[i * before + c];
    }
  });
}

void MaskAlpha(ImageView pixels, std::span<const std::byte> valid) {
  const std::size_t bytes = SampleBytes(pixels.shape.type);
  for (std::size_t i = 0; i < valid.size(); ++i) {
    if (valid[i] != std::byte{0}) continue;
    std::fill_n(pixels.data + (i + 1) * PixelBytes(pixels.shape) - bytes, bytes, std::byte{0});
  }
}

}  // namespace sluice::codecs
