#pragma once

#include <functional>
#include <opencv2/core.hpp>
#include <optional>
#include <string>
#include <vector>

#include "bench/settings.h"

namespace sluice::bench {

// One filter, as Sluice and OpenCV each spell it.
struct Rivals {
  std::string name;
  Trial trial;
  // `taps` are those of Sluice's first kernel, if it has one.
  std::function<void(const cv::Mat& in, cv::Mat& out, const cv::Mat& taps)> opencv;
  // The levels by which integer results may differ. With none, those of floats are equal too.
  int levels = 1;
  double float_difference = 2e-5;  // For samples from 0 to 1.
};

// The filters that have a size, and then the others.
std::vector<std::string> RivalNames();
bool HasSize(const std::string& name);

// Unset where OpenCV does not have that filter at this size for such an image.
std::optional<Rivals> RivalsFor(const std::string& name, int k, const Shape& shape);
Rivals GaussianRivals(double sigma, const Shape& shape);

}  // namespace sluice::bench
