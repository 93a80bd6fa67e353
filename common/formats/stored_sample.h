#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <string>

#include "sluice/image.h"

// From the samples that files have to the four types that filters take.
namespace sluice {

// How a file stores one sample.
struct StoredSample {
  enum class Kind { kUnsigned, kSigned, kFloat };
  Kind kind = Kind::kUnsigned;
  int bytes = 1;
  std::endian order = std::endian::native;

  // A sample of `type` as it lies in memory.
  static StoredSample Native(SampleType type);

  // The type that such samples are read as. Nothing where they are not read.
  [[nodiscard]] std::optional<SampleType> DecodedType() const;
  // Whether the decoded type, which is then f32, cannot hold every value.
  [[nodiscard]] bool loses_digits() const {
    return bytes > 4 || (bytes == 4 && kind != Kind::kFloat);
  }
  // What to tell the user where loses_digits().
  [[nodiscard]] std::string LostDigitsWarning() const;

  // Converts `count` adjacent samples to the decoded type, and writes them `stride` bytes apart.
  void Convert(const std::byte* in, std::size_t count, std::byte* out, std::size_t stride) const;
};

// Clamps a finite number to the range of a float, where a cast would be undefined.
float ToFloat(double value);

}  // namespace sluice
