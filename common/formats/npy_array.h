#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

// A NumPy .npy file as the floats of a kernel.
namespace sluice {

struct NpyArray {
  std::vector<std::size_t> shape;
  std::vector<float> values;  // The last axis runs fastest.
};

bool IsNpy(std::string_view file);

// Takes real numbers of any type, in either order of axes and of bytes. Throws Error.
NpyArray ParseNpy(std::string_view file);

}  // namespace sluice
