#include "codecs/fits/samples.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

StoredSample SampleOfBitpix(int bits) {
  using Kind = StoredSample::Kind;
  const Kind integer = bits == 8 ? Kind::kUnsigned : Kind::kSigned;
  return {bits < 0 ? Kind::kFloat : integer, std::abs(bits) / 8, std::endian::big};
}

bool BitpixHolds(int bits, std::int64_t number) {
  if (bits == 8) return number >= 0 && number <= 255;
  return bits > 0 && (number >> (bits - 1) == 0 || number >> (bits - 1) == -1);
}

}  // namespace

FitsNumber StoredFitsNumber(std::string_view bytes, bool real) {
  const auto word = AsNumber<std::uint64_t>(bytes, std::endian::big);
  if (real && bytes.size() == sizeof(double)) return std::bit_cast<double>(word);
  if (real) return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  const std::size_t spare = bytes.size() == 1 ? 0 : 64 - 8 * bytes.size();
  return static_cast<std::int64_t>(word << spare) >> spare;
}

FitsSamples::FitsSamples(int bits, const CardIndex& header, std::optional<std::int64_t> blank)
    : stored_(SampleOfBitpix(bits)),
      scale_(header.Number("bscale").value_or(1)),
      zero_(header.Number("bzero").value_or(0)) {
  // One that no sample can have marks nothing, but would once the type is wider.
  if (blank && BitpixHolds(bits, *blank)) blank_ = blank;
  if (scale_ == 1 && bits == 8 && zero_ == 0) type_ = SampleType::kU8;
  if (scale_ == 1 && bits == 16 && zero_ == 0) type_ = SampleType::kI16;
  if (scale_ == 1 && bits == 16 && zero_ == 32768) type_ = SampleType::kU16;
}

std::optional<float> FitsSamples::nodata() const {
  if (!blank_) return std::nullopt;
  return type_ == SampleType::kF32 ? NAN : static_cast<float>(*blank_ + zero_);
}

void FitsSamples::Write(FitsNumber number, std::byte* out) const {
  if (type_ == SampleType::kF32) {
    const float sample =
        blank_ && number == *blank_ ? NAN : ToFloat(static_cast<double>(number * scale_ + zero_));
    std::memcpy(out, &sample, sizeof sample);
    return;
  }
  // Lossy compression may overshoot the type's range.
  const auto stored = static_cast<double>(std::isnan(number) ? blank_.value_or(0) : number);
  if (type_ == SampleType::kU8) {
    *out = static_cast<std::byte>(std::clamp(stored, 0.0, 255.0));
    return;
  }
  const auto sample =
      static_cast<std::uint16_t>(static_cast<int>(std::clamp(stored, -32768.0, 32767.0) + zero_));
  std::memcpy(out, &sample, sizeof sample);
}

void FitsSamples::ScaleShorts(std::string_view bytes, std::byte* out, std::size_t stride) const {
  constexpr double kMost = std::numeric_limits<float>::max();
  for (std::size_t at = 0; at < bytes.size(); at += 2, out += stride) {
    const auto number = AsNumber<std::int16_t>({&bytes[at], 2}, std::endian::big);
    const float sample =
        number == blank_ ? NAN
                         : static_cast<float>(std::clamp(number * scale_ + zero_, -kMost, kMost));
    std::memcpy(out, &sample, sizeof sample);
  }
}

void FitsSamples::Convert(std::string_view bytes, std::byte* out, std::size_t stride) const {
  const std::size_t count = bytes.size() / stored_.bytes;
  if (type_ == SampleType::kF32 && (scale_ != 1 || zero_ != 0 || blank_)) {
    if (stored_.bytes == 2) return ScaleShorts(bytes, out, stride);
    const bool real = stored_.kind == StoredSample::Kind::kFloat;
    for (std::size_t i = 0; i < count; ++i) {
      Write(StoredFitsNumber(bytes.substr(i * stored_.bytes, stored_.bytes), real),
            out + i * stride);
    }
    return;
  }
  stored_.Convert(reinterpret_cast<const std::byte*>(bytes.data()), count, out, stride);
  if (type_ != SampleType::kU16) return;
  // Adds BZERO. With a known stride, that is a vector loop.
  if (stride == sizeof(std::uint16_t)) {
    for (auto& sample : std::span(reinterpret_cast<std::uint16_t*>(out), count)) sample ^= 0x8000;
    return;
  }
  for (std::size_t i = 0; i < count; ++i) out[i * stride + 1] ^= std::byte{0x80};
}

}  // namespace sluice::codecs
