#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "codecs/fits/card.h"
#include "common/formats/stored_sample.h"

namespace sluice::codecs {

// Holds every number that FITS stores, where a double would round a 64-bit integer.
using FitsNumber = long double;

// The number in 1, 2, 4 or 8 bytes. Only a single byte is unsigned.
FitsNumber StoredFitsNumber(std::string_view bytes, bool real);

// The BZERO by which a file stores samples of this type as signed ones.
constexpr std::uint32_t FitsZeroOf(SampleType type) {
  if (type == SampleType::kU16) return 1U << 15;
  return type == SampleType::kU32 ? 1U << 31 : 0;
}

// From an image's stored numbers to its samples, by BITPIX, BSCALE, BZERO and BLANK.
class FitsSamples {
 public:
  // `keep_type` is as in ProbeOptions.
  FitsSamples(int bits, const CardIndex& header, std::optional<std::int64_t> blank, bool keep_type);

  [[nodiscard]] SampleType type() const { return type_; }
  [[nodiscard]] const StoredSample& stored() const { return stored_; }
  [[nodiscard]] std::optional<double> nodata() const;

  // NaN stands for a missing sample, of an integer image too.
  void Write(FitsNumber number, std::byte* out) const;
  // Converts a run of the file's bytes, and writes the samples `stride` bytes apart.
  void Convert(std::string_view bytes, std::byte* out, std::size_t stride) const;

 private:
  // The usual kind of scaled image, which needs no wide arithmetic.
  void ScaleShorts(std::string_view bytes, std::byte* out, std::size_t stride) const;

  StoredSample stored_;
  double scale_;
  double zero_;
  std::optional<std::int64_t> blank_;
  SampleType type_;
};

}  // namespace sluice::codecs
