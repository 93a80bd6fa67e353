#include "common/formats/npy_array.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "common/formats/format_table.h"
#include "common/formats/npy_file.h"
#include "sluice/status.h"

namespace sluice {
namespace {

template <class Sample>
std::vector<float> ValuesAs(const NpyFile& file) {
  std::vector<Sample> samples(file.count());
  file.Read(reinterpret_cast<std::byte*>(samples.data()));
  return {samples.begin(), samples.end()};
}

std::vector<float> ValuesOf(const NpyFile& file) {
  if (file.type() == SampleType::kU8) return ValuesAs<std::uint8_t>(file);
  if (file.type() == SampleType::kU16) return ValuesAs<std::uint16_t>(file);
  return file.type() == SampleType::kI16 ? ValuesAs<std::int16_t>(file) : ValuesAs<float>(file);
}

}  // namespace

bool IsNpy(std::string_view file) {
  return FormatOfContent(std::as_bytes(std::span(file))) == &formats::kNpy;
}

NpyArray ParseNpy(std::string_view file) {
  const NpyFile npy(file);
  if (npy.count() == 0) throw Error(Reason::kBadStep, "its array is empty");
  if (IsNpy(npy.trailer())) throw Error(Reason::kBadStep, "it holds several arrays");
  NpyArray array{{npy.shape().begin(), npy.shape().end()}, ValuesOf(npy)};
  // Reading clamps what is too large for a float. That suits a pixel, but a tap must be refused.
  for (float& value : array.values) {
    const bool at_limit = std::abs(value) == std::numeric_limits<float>::max();
    if (at_limit && npy.sample().loses_digits()) value = std::copysign(INFINITY, value);
  }
  return array;
}

}  // namespace sluice
