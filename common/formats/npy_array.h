#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

// NumPy's .npy files, for clients, which link no codecs.
namespace sluice {

struct NpyArray {
  std::vector<std::size_t> shape;
  std::vector<float> values;  // The last axis runs fastest.
};

// Takes real numbers of any type, in either order of axes and of bytes. Throws Error.
NpyArray ParseNpy(std::string_view file);

}  // namespace sluice
