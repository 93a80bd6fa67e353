#include "common/formats/stored_sample.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <format>
#include <type_traits>

#include "common/base/byte_order.h"

namespace sluice {
namespace {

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
    if constexpr (std::is_floating_point_v<In> && sizeof(In) > sizeof(Out)) {
      sample = ClampTo<Out>(stored);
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
  // The first that fits is taken.
  static constexpr auto kConversions = std::to_array<Conversion>({
      {Kind::kUnsigned, 4, SampleType::kU32, ConvertAs<std::uint32_t, std::uint32_t>},
      {Kind::kUnsigned, 8, SampleType::kF64, ConvertAs<std::uint64_t, double>},
      {Kind::kSigned, 4, SampleType::kI32, ConvertAs<std::uint32_t, std::uint32_t>},
      {Kind::kSigned, 8, SampleType::kF64, ConvertAs<std::int64_t, double>},
      {Kind::kFloat, 2, SampleType::kF16, ConvertAs<std::uint16_t, std::uint16_t>},
      {Kind::kFloat, 8, SampleType::kF64, ConvertAs<double, double>},
      {Kind::kFloat, sizeof(long double), SampleType::kF64, ConvertAs<long double, double>},
      {Kind::kUnsigned, 1, SampleType::kU8, ConvertAs<std::uint8_t, std::uint8_t>},
      {Kind::kUnsigned, 2, SampleType::kU16, ConvertAs<std::uint16_t, std::uint16_t>},
      {Kind::kUnsigned, 4, SampleType::kF32, ConvertAs<std::uint32_t, float>},
      {Kind::kUnsigned, 8, SampleType::kF32, ConvertAs<std::uint64_t, float>},
      {Kind::kSigned, 1, SampleType::kI16, ConvertAs<std::int8_t, std::int16_t>},
      {Kind::kSigned, 2, SampleType::kI16, ConvertAs<std::int16_t, std::int16_t>},
      {Kind::kSigned, 4, SampleType::kF32, ConvertAs<std::int32_t, float>},
      {Kind::kSigned, 8, SampleType::kF32, ConvertAs<std::int64_t, float>},
      {Kind::kFloat, 2, SampleType::kF32, ConvertAs<HalfSample, float>},
      {Kind::kFloat, 4, SampleType::kF32, ConvertAs<float, float>},
      {Kind::kFloat, 8, SampleType::kF32, ConvertAs<double, float>},
      {Kind::kFloat, sizeof(long double), SampleType::kF32, ConvertAs<long double, float>},
  });
  for (const Conversion& row : kConversions) {
    const bool allowed = stored.keep_type || IsComputable(row.type);
    if (allowed && row.kind == stored.kind && row.bytes == stored.bytes) return &row;
  }
  return nullptr;
}

}  // namespace

StoredSample StoredSample::Native(SampleType type) {
  const Kind integer = RangeOf(type).first < 0 ? Kind::kSigned : Kind::kUnsigned;
  return {IsFloat(type) ? Kind::kFloat : integer, static_cast<int>(SampleBytes(type))};
}

std::optional<SampleType> StoredSample::DecodedType() const {
  const Conversion* conversion = ConversionOf(*this);
  return conversion != nullptr ? std::optional(conversion->type) : std::nullopt;
}

std::string StoredSample::LostDigitsWarning(std::optional<SampleType> floats) const {
  const std::size_t size =
      SampleBytes(floats.value_or(keep_type ? SampleType::kF64 : SampleType::kF32));
  return std::format("{}-bit {} became f{}, which keeps about {} digits", 8 * bytes,
                     kind == Kind::kFloat ? "floats" : "integers", 8 * size,
                     size == 8 ? 16 : 2 * size - 1);
}

void StoredSample::Convert(const std::byte* in, std::size_t count, std::byte* out,
                           std::size_t stride) const {
  ConversionOf(*this)->convert(in, count, order, out, stride);
}

}  // namespace sluice
