#include "common/formats/stored_sample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <format>
#include <limits>
#include <type_traits>

#include "common/base/byte_order.h"

namespace sluice {
namespace {

// IEEE binary16.
struct Half {
  std::uint16_t bits;
};

float HalfToFloat(Half half) {
  const int exponent = half.bits >> 10 & 31;
  const int fraction = half.bits & 1023;
  float magnitude = fraction == 0 ? INFINITY : NAN;
  if (exponent < 31) {
    magnitude = std::ldexp(static_cast<float>(fraction + (exponent > 0 ? 1024 : 0)),
                           std::max(exponent, 1) - 25);
  }
  return half.bits >> 15 != 0 ? -magnitude : magnitude;
}

template <class Wide>
float ClampToFloat(Wide value) {
  constexpr Wide kMost = std::numeric_limits<float>::max();
  return static_cast<float>(std::isfinite(value) ? std::clamp(value, -kMost, kMost) : value);
}

template <class In, class Out>
void ConvertAs(const std::byte* in, std::size_t count, std::endian order, std::byte* out,
               std::size_t stride) {
  if (std::is_same_v<In, Out> && order == std::endian::native && stride == sizeof(Out)) {
    std::memcpy(out, in, count * stride);
    return;
  }
  if constexpr (std::is_same_v<In, Out>) {
    if (stride == sizeof(Out)) return CopyReversed<sizeof(Out)>(in, stride, count, out);
  }
  for (; count > 0; --count, in += sizeof(In), out += stride) {
    std::array<std::byte, sizeof(In)> bytes{};
    std::memcpy(bytes.data(), in, sizeof(In));
    if (order != std::endian::native) std::ranges::reverse(bytes);
    const auto stored = std::bit_cast<In>(bytes);
    Out sample{};
    if constexpr (std::is_same_v<In, Half>) {
      sample = HalfToFloat(stored);
    } else if constexpr (std::is_floating_point_v<In> && sizeof(In) > sizeof(Out)) {
      sample = ClampToFloat(stored);
    } else {
      sample = static_cast<Out>(+stored);
    }
    std::memcpy(out, &sample, sizeof(Out));
  }
}

struct Conversion {
  StoredSample::Kind kind;
  int bytes;
  SampleType type;
  decltype(&ConvertAs<float, float>) convert;
};

const Conversion* ConversionOf(const StoredSample& stored) {
  using Kind = StoredSample::Kind;
  static constexpr auto kConversions = std::to_array<Conversion>({
      {Kind::kUnsigned, 1, SampleType::kU8, ConvertAs<std::uint8_t, std::uint8_t>},
      {Kind::kUnsigned, 2, SampleType::kU16, ConvertAs<std::uint16_t, std::uint16_t>},
      {Kind::kUnsigned, 4, SampleType::kF32, ConvertAs<std::uint32_t, float>},
      {Kind::kUnsigned, 8, SampleType::kF32, ConvertAs<std::uint64_t, float>},
      {Kind::kSigned, 1, SampleType::kI16, ConvertAs<std::int8_t, std::int16_t>},
      {Kind::kSigned, 2, SampleType::kI16, ConvertAs<std::int16_t, std::int16_t>},
      {Kind::kSigned, 4, SampleType::kF32, ConvertAs<std::int32_t, float>},
      {Kind::kSigned, 8, SampleType::kF32, ConvertAs<std::int64_t, float>},
      {Kind::kFloat, 2, SampleType::kF32, ConvertAs<Half, float>},
      {Kind::kFloat, 4, SampleType::kF32, ConvertAs<float, float>},
      {Kind::kFloat, 8, SampleType::kF32, ConvertAs<double, float>},
      {Kind::kFloat, sizeof(long double), SampleType::kF32, ConvertAs<long double, float>},
  });
  for (const Conversion& row : kConversions) {
    if (row.kind == stored.kind && row.bytes == stored.bytes) return &row;
  }
  return nullptr;
}

}  // namespace

StoredSample StoredSample::Native(SampleType type) {
  const Kind integer = type == SampleType::kI16 ? Kind::kSigned : Kind::kUnsigned;
  return {type == SampleType::kF32 ? Kind::kFloat : integer, static_cast<int>(SampleBytes(type))};
}

std::optional<SampleType> StoredSample::DecodedType() const {
  const Conversion* conversion = ConversionOf(*this);
  return conversion != nullptr ? std::optional(conversion->type) : std::nullopt;
}

std::string StoredSample::LostDigitsWarning() const {
  return std::format("{}-bit {} became f32, which keeps about 7 digits", 8 * bytes,
                     kind == Kind::kFloat ? "floats" : "integers");
}

void StoredSample::Convert(const std::byte* in, std::size_t count, std::byte* out,
                           std::size_t stride) const {
  ConversionOf(*this)->convert(in, count, order, out, stride);
}

float ToFloat(double value) { return ClampToFloat(value); }

}  // namespace sluice
