#include "codecs/fits/samples.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

StoredSample SampleOfBitpix(int bits, bool keep_type) {
  using Kind = StoredSample::Kind;
  const Kind integer = bits == 8 ? Kind::kUnsigned : Kind::kSigned;
  return {bits < 0 ? Kind::kFloat : integer, std::abs(bits) / 8, std::endian::big, keep_type};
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

FitsSamples::FitsSamples(int bits, const CardIndex& header, std::optional<std::int64_t> blank,
                         bool keep_type)
    : stored_(SampleOfBitpix(bits, keep_type)),
      scale_(header.Number("bscale").value_or(1)),
      zero_(header.Number("bzero").value_or(0)),
      type_(keep_type && (bits >= 32 || bits == -64) ? SampleType::kF64 : SampleType::kF32) {
  // One that no sample can have marks nothing, but would once the type is wider.
  if (blank && BitpixHolds(bits, *blank)) blank_ = blank;
  using enum SampleType;
  for (const SampleType integer : {kU8, kI16, kU16, kI32, kU32}) {
    const bool fits = std::cmp_equal(bits, 8 * SampleBytes(integer)) && scale_ == 1 &&
                      zero_ == FitsZeroOf(integer);
    if (fits && (keep_type || IsComputable(integer))) type_ = integer;
  }
}

std::optional<double> FitsSamples::nodata() const {
  if (!blank_) return std::nullopt;
  return IsFloat(type_) ? NAN : static_cast<double>(*blank_) + zero_;
}

void FitsSamples::Write(FitsNumber number, std::byte* out) const {
  WithAnySampleType(type_, [&]<class Sample>(Sample sample) {
    if constexpr (std::is_integral_v<Sample>) {
      using Limits = std::numeric_limits<Sample>;
      const auto stored = static_cast<double>(std::isnan(number) ? blank_.value_or(0) : number);
      // Lossy compression may overshoot the type's range.
      sample =
          static_cast<Sample>(std::clamp<double>(stored + zero_, Limits::min(), Limits::max()));
    } else if constexpr (std::is_floating_point_v<Sample>) {
      sample = blank_ && number == *blank_
                   ? NAN
                   : ClampTo<Sample>(static_cast<double>(number * scale_ + zero_));
    }
    std::memcpy(out, &sample, sizeof sample);
  });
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
  if (IsFloat(type_) && (scale_ != 1 || zero_ != 0 || blank_)) {
    if (stored_.bytes == 2) return ScaleShorts(bytes, out, stride);
    const bool real = stored_.kind == StoredSample::Kind::kFloat;
    for (std::size_t i = 0; i < count; ++i) {
      Write(StoredFitsNumber(bytes.substr(i * stored_.bytes, stored_.bytes), real),
            out + i * stride);
    }
    return;
  }
  stored_.Convert(reinterpret_cast<const std::byte*>(bytes.data()), count, out, stride);
  if (FitsZeroOf(type_) == 0) return;
  // Adds BZERO. With a known stride, that is a vector loop.
  if (stride == sizeof(std::uint16_t)) {
    for (auto& sample : std::span(reinterpret_cast<std::uint16_t*>(out), count)) sample ^= 0x8000;
    return;
  }
  for (std::size_t i = 0; i < count; ++i) out[i * stride + stored_.bytes - 1] ^= std::byte{0x80};
}

}  // namespace sluice::codecs
