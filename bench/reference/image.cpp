#include "bench/reference/image.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace sluice::reference {
namespace {

template <class T>
void Store(std::span<const double> samples, std::vector<std::byte>& bytes) {
  std::ranges::transform(samples, reinterpret_cast<T*>(bytes.data()),
                         [](double sample) { return static_cast<T>(sample); });
}

}  // namespace

Image::Image(const Shape& of, std::span<const double> samples) : Image(of) {
  if (shape.type == SampleType::kU8) Store<std::uint8_t>(samples, bytes);
  if (shape.type == SampleType::kU16) Store<std::uint16_t>(samples, bytes);
  if (shape.type == SampleType::kI16) Store<std::int16_t>(samples, bytes);
  if (shape.type == SampleType::kF32) Store<float>(samples, bytes);
}

void FillWithNoise(ImageView image, std::uint32_t seed) {
  std::mt19937 random(seed);
  const std::size_t bytes = image.shape.bytes();
  for (std::size_t at = 0; at < bytes; at += 4) {
    const auto bits = static_cast<std::uint32_t>(random());
    const float fraction = static_cast<float>(bits >> 8) * 0x1p-24F;
    const void* word = &bits;
    if (image.shape.type == SampleType::kF32) word = &fraction;
    std::memcpy(image.data + at, word, std::min<std::size_t>(4, bytes - at));
  }
}

}  // namespace sluice::reference
