#include "client/cli/load/synthetic.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

namespace sluice::cli {
namespace {

// The amplitudes of a picture's parts, in 8-bit levels. The grain sets the size of a JPEG.
constexpr float kColour = 35;
constexpr float kEdge = 14;
constexpr float kGrain = 4.5F;
// How much of a pixel's grain its neighbours share, so that fine detail is the weakest.
constexpr float kGrainMemory = 0.85F;

// Two slow waves for each channel, interleaved as the channels are.
std::vector<float> Waves(int length, int channels, std::mt19937_64& random) {
  std::uniform_real_distribution<float> turns(1, 4);
  std::vector<float> waves(static_cast<std::size_t>(length) * channels);
  for (int channel = 0; channel < channels; ++channel) {
    const float step = 2 * std::numbers::pi_v<float> * turns(random) / length;
    const float phase = 2 * std::numbers::pi_v<float> * turns(random);
    for (int i = 0; i < length; ++i) {
      const float angle = phase + step * i;
      waves[static_cast<std::size_t>(i) * channels + channel] =
          0.7F * std::sin(angle) + 0.3F * std::sin(2.7F * angle);
    }
  }
  return waves;
}

template <class Sample>
void Paint(std::uint64_t seed, ImageView image, float gain, float offset) {
  const auto [width, height, channels, type] = image.shape;
  std::mt19937_64 random(seed);
  const std::vector<float> across = Waves(width, channels, random);
  const std::vector<float> down = Waves(height, channels, random);
  std::uniform_real_distribution<float> noise(-kGrain, kGrain);
  std::vector<float> grain(width);
  auto* sample = reinterpret_cast<Sample*>(image.data);
  for (std::size_t y = 0; y < static_cast<std::size_t>(height); ++y) {
    float along_row = 0;
    for (std::size_t x = 0; x < grain.size(); ++x) {
      along_row = kGrainMemory * along_row + noise(random);
      grain[x] = kGrainMemory * grain[x] + along_row;
      const bool lit = across[x * channels] * down[y * channels] > 0.1F;
      const float grey = 128 + grain[x] + (lit ? kEdge : -kEdge);
      for (int c = 0; c < channels; ++c) {
        const float level = grey + kColour * (across[x * channels + c] + down[y * channels + c]);
        *sample++ = static_cast<Sample>(std::clamp(level, 0.0F, 255.0F) * gain + offset);
      }
    }
  }
}

}  // namespace

void PaintPhoto(std::uint64_t seed, ImageView image) {
  switch (image.shape.type) {
    case SampleType::kU8:
      return Paint<std::uint8_t>(seed, image, 1, 0);
    case SampleType::kU16:
      return Paint<std::uint16_t>(seed, image, 257, 0);
    case SampleType::kI16:
      return Paint<std::int16_t>(seed, image, 257, -32768);
    default:
      return Paint<float>(seed, image, 1.0F / 255, 0);
  }
}

}  // namespace sluice::cli
