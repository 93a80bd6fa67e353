#include "common/formats/npy_array.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <string>

#include "common/formats/npy_header.h"
#include "common/formats/signature.h"
#include "sluice/status.h"

namespace sluice {
namespace {

[[noreturn]] void RefuseNpy(const std::string& why) { throw Error(Reason::kBadStep, why); }

template <class Number>
Number Stored(std::string_view bytes) {
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

template <class Number>
float StoredAsFloat(std::string_view bytes) {
  return static_cast<float>(Stored<Number>(bytes));
}

float HalfAsFloat(std::string_view bytes) {
  const auto bits = Stored<std::uint16_t>(bytes);
  const int exponent = bits >> 10 & 31;
  if (exponent == 31) return std::numeric_limits<float>::quiet_NaN();
  const float mantissa = (bits & 1023) + (exponent > 0 ? 1024 : 0);
  return std::ldexp(bits >> 15 != 0 ? -mantissa : mantissa, std::max(exponent, 1) - 25);
}

struct NpyType {
  std::size_t bytes;
  float (*read)(std::string_view little_endian);
};

template <class Number>
constexpr NpyType kNpyTypeOf{sizeof(Number), StoredAsFloat<Number>};

NpyType NpyTypeNamed(std::string_view name) {
  static const std::map<std::string_view, NpyType> types{
      {"b1", kNpyTypeOf<std::uint8_t>},  {"i1", kNpyTypeOf<std::int8_t>},
      {"i2", kNpyTypeOf<std::int16_t>},  {"i4", kNpyTypeOf<std::int32_t>},
      {"i8", kNpyTypeOf<std::int64_t>},  {"u1", kNpyTypeOf<std::uint8_t>},
      {"u2", kNpyTypeOf<std::uint16_t>}, {"u4", kNpyTypeOf<std::uint32_t>},
      {"u8", kNpyTypeOf<std::uint64_t>}, {"f2", {2, HalfAsFloat}},
      {"f4", kNpyTypeOf<float>},         {"f8", kNpyTypeOf<double>},
      {"f16", kNpyTypeOf<long double>}};
  const auto found = name.empty() ? types.end() : types.find(name.substr(1));
  if (found == types.end()) RefuseNpy("its dtype is not one of real numbers");
  return found->second;
}

// Where a file in Fortran's order holds the value that is at `index` in C's.
std::size_t FortranPlace(std::size_t index, const std::vector<std::size_t>& shape) {
  std::size_t place = 0;
  for (auto side = shape.rbegin(); side != shape.rend(); index /= *side++) {
    place = place * *side + index % *side;
  }
  return place;
}

}  // namespace

NpyArray ParseNpy(std::string_view file) {
  constexpr std::size_t kMaxAxes = 64;
  const auto [dtype, fortran, shape, data] = ParseNpyHeader(file);
  const NpyType type = NpyTypeNamed(dtype);
  if (shape.size() > kMaxAxes) RefuseNpy("its header has a broken shape");

  NpyArray array{.shape = {shape.begin(), shape.end()}};
  std::size_t count = 1;
  for (const std::size_t side : array.shape) {
    if (side == 0) RefuseNpy("its array is empty");
    if (side > data.size() / type.bytes / count) RefuseNpy("the .npy file is cut short");
    count *= side;
  }
  if (count * type.bytes > data.size()) RefuseNpy("the .npy file is cut short");
  if (FormatOfContent(std::as_bytes(std::span(data).subspan(count * type.bytes))) == Format::kNpy) {
    RefuseNpy("it holds several arrays");
  }
  array.values.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t place = fortran ? FortranPlace(i, array.shape) : i;
    std::string bytes(data.substr(place * type.bytes, type.bytes));
    if (dtype.starts_with('>')) std::ranges::reverse(bytes);
    array.values.push_back(type.read(bytes));
  }
  return array;
}

}  // namespace sluice
