#pragma once

#include <vector>

#include "sluice/image.h"

namespace sluice::reference {

struct Resize {
  enum class Method { kLanczos, kArea, kLinear };

  int width = 1;
  int height = 1;
  Method method = Method::kLanczos;
};

struct Resized {
  std::vector<double> samples;
  double weight = 1;  // The largest sum of the absolute weights of one output.
  // For each pixel, where there is alpha: the factor by which its colour's error grows, because
  // negative weights nearly cancel the alpha that it is divided by.
  std::vector<double> cancellation;
};

// With `alpha`, colour is weighted by the last channel.
Resized Apply(const Resize& resize, std::vector<double> image, const Shape& shape, bool alpha);

}  // namespace sluice::reference
