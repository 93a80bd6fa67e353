#include "codecs/samples.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <format>
#include <limits>
#include <type_traits>

namespace sluice::codecs {
namespace {

template <class In, class Out>
void ConvertAs(const std::byte* in, std::size_t count, std::endian order, std::byte* out,
               std::size_t stride) {
  if (std::is_same_v<In, Out> && order == std::endian::native && stride == sizeof(Out)) {
    std::memcpy(out, in, count * stride);
    return;
  }
  for (; count > 0; --count, in += sizeof(In), out += stride) {
    std::array<std::byte, sizeof(In)> bytes{};
    std::memcpy(bytes.data(), in, sizeof(In));
    if (order != std::endian::native) std::ranges::reverse(bytes);
    Out sample{};
    if constexpr (std::is_same_v<In, double>) {
      sample = ToFloat(std::bit_cast<In>(bytes));
    } else {
      sample = static_cast<Out>(+std::bit_cast<In>(bytes));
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
      {Kind::kFloat, 4, SampleType::kF32, ConvertAs<float, float>},
      {Kind::kFloat, 8, SampleType::kF32, ConvertAs<double, float>},
  });
  for (const Conversion& row : kConversions) {
    if (row.kind == stored.kind && row.bytes == stored.bytes) return &row;
  }
  return nullptr;
}

}  // namespace

std::optional<SampleType> StoredSample::DecodedType() const {
  const Conversion* conversion = ConversionOf(*this);
  return conversion != nullptr ? std::optional(conversion->type) : std::nullopt;
}

void StoredSample::WarnOfLostDigits(Warnings& warnings) const {
  if (!loses_digits()) return;
  warnings.push_back(std::format("{}-bit {} became f32, which keeps about 7 digits", 8 * bytes,
                                 kind == Kind::kFloat ? "floats" : "integers"));
}

void StoredSample::Convert(const std::byte* in, std::size_t count, std::byte* out,
                           std::size_t stride) const {
  ConversionOf(*this)->convert(in, count, order, out, stride);
}

float ToFloat(double value) {
  constexpr double kMost = std::numeric_limits<float>::max();
  return static_cast<float>(std::isfinite(value) ? std::clamp(value, -kMost, kMost) : value);
}

}  // namespace sluice::codecs
