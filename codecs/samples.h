#pragma once

#include <bit>
#include <cstddef>
#include <optional>

#include "codecs/metadata.h"
#include "sluice/image.h"

// From the samples that files have to the four types that filters take.
namespace sluice::codecs {

struct StoredSample {
  enum class Kind { kUnsigned, kSigned, kFloat };
  Kind kind = Kind::kUnsigned;
  int bytes = 1;
  std::endian order = std::endian::native;

  // Nothing where such samples are not read.
  [[nodiscard]] std::optional<SampleType> DecodedType() const;
  // Whether f32 cannot hold every value.
  [[nodiscard]] bool loses_digits() const {
    return bytes == 8 || (bytes == 4 && kind != Kind::kFloat);
  }
  void WarnOfLostDigits(Warnings& warnings) const;

  // `count` samples that follow one another become ones that lie `stride` bytes apart.
  void Convert(const std::byte* in, std::size_t count, std::byte* out, std::size_t stride) const;
};

// A finite number stays finite.
float ToFloat(double value);

}  // namespace sluice::codecs
