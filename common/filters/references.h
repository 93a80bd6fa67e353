#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "sluice/image.h"

namespace sluice {

// A step's Reference, decoded. Missing samples are NaN.
struct ReferenceImage {
  Shape shape;  // Of each page, with the type that the file stores.
  int pages = 1;
  std::vector<float> samples;  // Page after page.
};

// Throws Error for a file that it cannot or may not decode.
using ReferenceDecoder = std::function<ReferenceImage(std::string_view file)>;

}  // namespace sluice
