#include "bench/opencv_rivals.h"

#include <algorithm>
#include <format>
#include <opencv2/imgproc.hpp>

namespace sluice::bench {
namespace {

using Call = decltype(Rivals::opencv);
using Maybe = std::optional<Rivals>;
using cv::Mat;

constexpr int kExact = 0;
// OpenCV's Gaussian is fixed-point, and on bytes up to two levels from the true one. The rounding
// of its many taps takes it further on 16 bits, and under a very wide bell.
int GaussianLevels(int k, const Shape& shape) {
  return shape.type == SampleType::kU8 ? 2 + k / 32 : 8 + k / 4;
}

Rivals Of(const std::string& step, Call call, int levels = 1, Border border = Border::kMirror) {
  return {step,
          {.implementation = "cpu", .filters = {step}, .border = border},
          std::move(call),
          levels};
}

void ByTaps(const Mat& in, Mat& out, const Mat& taps) { cv::filter2D(in, out, -1, taps); }

Maybe Dense(int k, const Shape& /*shape*/) {
  return Rivals{std::format("dense {0}x{0}", k),
                {.implementation = "cpu", .k = k, .border = Border::kMirror},
                ByTaps};
}

Maybe Disk(int k, const Shape& /*shape*/) {
  return Of(std::format("disk:radius={}", k / 2), ByTaps);
}

Maybe Motion(int k, const Shape& /*shape*/) {
  return Of(std::format("motion:length={},angle=30", k), ByTaps);
}

Maybe Gaussian(int k, const Shape& shape) {
  const double sigma = k / 5.0;
  return Of(
      std::format("gaussian:sigma={},size={}", sigma, k),
      [=](const Mat& in, Mat& out, const Mat&) { cv::GaussianBlur(in, out, {k, k}, sigma); },
      GaussianLevels(k, shape));
}

Maybe Sharpen(int k, const Shape& shape) {
  const double sigma = k / 5.0;
  const auto call = [=](const Mat& in, Mat& out, const Mat&) {
    cv::GaussianBlur(in, out, {k, k}, sigma);
    cv::addWeighted(in, 2, out, -1, 0, out);
  };
  return Of(std::format("sharpen:sigma={},size={}", sigma, k), call, GaussianLevels(k, shape));
}

Maybe Box(int k, const Shape& /*shape*/) {
  return Of(std::format("box:size={}", k),
            [=](const Mat& in, Mat& out, const Mat&) { cv::blur(in, out, {k, k}); });
}

Maybe MedianBlur(int k, const Shape& shape) {
  if (k > 5 && (shape.type != SampleType::kU8 || shape.channels == 2)) return {};
  return Of(
      std::format("median:size={}", k),
      [=](const Mat& in, Mat& out, const Mat&) { cv::medianBlur(in, out, k); }, kExact,
      Border::kReplicate);
}

Maybe BilateralFilter(int k, const Shape& shape) {
  const bool bytes = shape.type == SampleType::kU8;
  if ((!bytes && shape.type != SampleType::kF32) || shape.channels % 2 == 0) return {};
  const double sigma = k / 2.0;
  const double colour = bytes ? 30 : 0.125;
  Rivals rivals = Of(
      std::format("bilateral:size={},sigma={},sigma_color={}", k, sigma, colour),
      [=](const Mat& in, Mat& out, const Mat&) { cv::bilateralFilter(in, out, k, colour, sigma); });
  rivals.float_difference = 1e-3;  // OpenCV interpolates its weights in a table.
  return rivals;
}

template <cv::MorphTypes kOperation, bool kRound = false>
Maybe Morphology(int k, const Shape& /*shape*/) {
  Mat window(k, k, CV_8U);
  window.forEach<uchar>([r = k / 2](uchar& inside, const int* at) {
    inside = !kRound || (at[0] - r) * (at[0] - r) + (at[1] - r) * (at[1] - r) <= r * r;
  });
  const char* name = kOperation == cv::MORPH_DILATE ? "dilate" : "erode";
  if (kOperation == cv::MORPH_OPEN) name = "open";
  if (kOperation == cv::MORPH_TOPHAT) name = "tophat";
  const auto call = [=](const Mat& in, Mat& out, const Mat&) {
    cv::morphologyEx(in, out, kOperation, window, {-1, -1}, 1, cv::BORDER_REFLECT_101);
  };
  return Of(std::format("{}:size={}{}", name, k, kRound ? ",shape=disk" : ""), call, kExact);
}

Maybe Sobel(int /*k*/, const Shape& /*shape*/) {
  return Of("sobel", [](const Mat& in, Mat& out, const Mat&) { cv::Sobel(in, out, -1, 1, 0); });
}

Maybe Laplacian(int /*k*/, const Shape& /*shape*/) {
  return Of("laplacian", [](const Mat& in, Mat& out, const Mat&) { cv::Laplacian(in, out, -1); });
}

Maybe Luma(int /*k*/, const Shape& shape) {
  if (shape.channels != 3 || shape.type == SampleType::kI16) return {};
  const auto call = [](const Mat& in, Mat& out, const Mat&) {
    cv::cvtColor(in, out, cv::COLOR_RGB2GRAY);
  };
  return Of("grey", call,
            shape.type == SampleType::kU8 ? 1 : 4);  // Its weights have 14 or 15 bits.
}

// To one k-th, by the only method of OpenCV's that does not alias.
Maybe Shrink(int k, const Shape& shape) {
  const cv::Size size(std::max(1, shape.width / k), std::max(1, shape.height / k));
  return Of(std::format("resize:width={},height={},stretch=1,method=area", size.width, size.height),
            [=](const Mat& in, Mat& out, const Mat&) {
              cv::resize(in, out, size, 0, 0, cv::INTER_AREA);
            });
}

struct Family {
  std::string_view name;
  Maybe (*make)(int k, const Shape& shape);
  bool has_size = true;
};

constexpr Family kFamilies[]{{"dense", Dense},
                             {"disk", Disk},
                             {"motion", Motion},
                             {"gaussian", Gaussian},
                             {"sharpen", Sharpen},
                             {"box", Box},
                             {"median", MedianBlur},
                             {"bilateral", BilateralFilter},
                             {"dilate", Morphology<cv::MORPH_DILATE>},
                             {"erode-disk", Morphology<cv::MORPH_ERODE, true>},
                             {"open", Morphology<cv::MORPH_OPEN>},
                             {"tophat", Morphology<cv::MORPH_TOPHAT>},
                             {"resize", Shrink},
                             {"sobel", Sobel, false},
                             {"laplacian", Laplacian, false},
                             {"grey", Luma, false}};

const Family& FamilyOf(std::string_view name) {
  return *std::ranges::find(kFamilies, name, &Family::name);
}

}  // namespace

std::vector<std::string> RivalNames() {
  std::vector<std::string> names;
  for (const Family& family : kFamilies) names.emplace_back(family.name);
  return names;
}

bool HasSize(const std::string& name) { return FamilyOf(name).has_size; }

std::optional<Rivals> RivalsFor(const std::string& name, int k, const Shape& shape) {
  return FamilyOf(name).make(k, shape);
}

Rivals GaussianRivals(double sigma, const Shape& shape) {
  Rivals rivals = Of(
      std::format("gaussian:sigma={}", sigma),
      [=](const Mat& in, Mat& out, const Mat&) { cv::GaussianBlur(in, out, {}, sigma); },
      GaussianLevels(static_cast<int>(6 * sigma), shape));
  rivals.name = std::format("Gaussian, sigma {}", sigma);
  return rivals;
}

}  // namespace sluice::bench
