#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sluice {

// What a NumPy .npy file says of its array, be that a kernel or an image. It borrows the file.
struct NpyHeader {
  std::string_view dtype;  // Such as `<f4`.
  bool fortran = false;
  std::vector<std::int64_t> shape;
  std::string_view rest;  // The values, and whatever follows them.
};

// Throws kCorruptFile or kUnsupportedFile.
NpyHeader ParseNpyHeader(std::string_view file);

}  // namespace sluice
