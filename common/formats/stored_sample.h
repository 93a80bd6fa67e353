#pragma once

#include <bit>
#include <cstddef>
#include <optional>
#include <string>

#include "common/formats/typed_samples.h"
#include "sluice/image.h"

// From the samples that files have to the types that Sluice has.
namespace sluice {

// How a file stores one sample.
struct StoredSample {
  enum class Kind { kUnsigned, kSigned, kFloat };
  Kind kind = Kind::kUnsigned;
  int bytes = 1;
  std::endian order = std::endian::native;
  bool keep_type = false;  // It may be read as f16, f64, i32 or u32. Otherwise those become f32.

  // A sample of `type` as it lies in memory.
  static StoredSample Native(SampleType type);

  // The type that such samples are read as. Nothing where they are not read.
  [[nodiscard]] std::optional<SampleType> DecodedType() const;
  // Whether the decoded type, which is then f32 or f64, cannot hold every value.
  [[nodiscard]] bool loses_digits() const {
    const int widest = keep_type ? 8 : 4;
    return bytes > widest || (bytes == widest && kind != Kind::kFloat);
  }
  // What to tell the user where such samples lose digits as floats, by default of the decoded type.
  [[nodiscard]] std::string LostDigitsWarning(std::optional<SampleType> floats = {}) const;

  // Converts `count` adjacent samples to the decoded type, and writes them `stride` bytes apart.
  void Convert(const std::byte* in, std::size_t count, std::byte* out, std::size_t stride) const;
};

}  // namespace sluice
