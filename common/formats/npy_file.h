#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/formats/stored_sample.h"

namespace sluice {

// A NumPy .npy file, be it a kernel or an image. It is here, not with the codecs, because clients
// read kernels and link no codecs. It borrows the file's bytes.
class NpyFile {
 public:
  // Reads the header. Throws kCorruptFile, also where values are missing, or kUnsupportedFile.
  // `keep_type` is as in StoredSample, and also keeps booleans.
  explicit NpyFile(std::string_view file, bool keep_type = false);

  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const StoredSample& sample() const { return sample_; }
  [[nodiscard]] bool boolean() const { return boolean_; }
  // The type in which Read gives the values. A boolean is a byte, and true unless it is 0.
  [[nodiscard]] SampleType type() const { return type_; }
  [[nodiscard]] bool fortran_order() const { return fortran_order_; }
  // The values as they are stored, and whatever follows them.
  [[nodiscard]] std::string_view values() const { return data_.substr(0, count_ * sample_.bytes); }
  [[nodiscard]] std::string_view trailer() const { return data_.substr(count_ * sample_.bytes); }

  // Writes count() values with the last axis running fastest, whichever order the file has.
  void Read(std::byte* out) const;

 private:
  void ParseDtype(std::string_view dtype);

  std::vector<std::int64_t> shape_;
  std::size_t count_ = 1;
  StoredSample sample_;
  SampleType type_ = SampleType::kU8;
  bool boolean_ = false;
  bool fortran_order_ = false;
  std::string_view data_;
};

}  // namespace sluice
