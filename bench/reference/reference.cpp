#include "bench/reference/reference.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <format>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

namespace sluice::reference {
namespace {

constexpr double kStepError = 1e-5;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
std::vector<double> Widen(ConstImageView image) {
  const auto* samples = reinterpret_cast<const T*>(image.data);
  return {samples, samples + image.shape.samples()};
}

// Folds at the edges until it is inside. Negative for the constant border.
int Inside(int index, int size, Border border) {
  while (index < 0 || index >= size) {
    if (border == Border::kConstant) return -1;
    if (border == Border::kReplicate || size == 1) return std::clamp(index, 0, size - 1);
    if (border == Border::kWrap) index += index < 0 ? size : -size;
    if (border == Border::kReflect) index = index < 0 ? -index - 1 : 2 * size - 1 - index;
    if (border == Border::kMirror) index = index < 0 ? -index : 2 * size - 2 - index;
  }
  return index;
}

double Sum(const Step& step) { return std::accumulate(step.taps.begin(), step.taps.end(), 0.0); }

bool IsBlur(const Step& step) {
  const auto is_one = [](double sum) { return std::abs(sum - 1) < 2e-3; };
  return step.statistic == Statistic::kSum && step.taps.size() > 1 && step.input_weight == 0 &&
         std::ranges::min(step.taps) >= 0 && (is_one(Sum(step)) || is_one(Sum(step) * step.scale));
}

bool Checked(int y, int height, int row_stride) { return y % row_stride == 0 || y == height - 1; }

// The row `y`, which may be outside the image, with the border that the taps reach on either side.
std::vector<double> PaddedRow(const std::vector<double>& image, const Shape& shape,
                              const Step& step, int y, bool weighted) {
  const std::size_t channels = shape.channels;
  std::vector<double> row((shape.width + step.width - 1) * channels, step.border_value);
  const int source_y = Inside(y, shape.height, step.border);
  for (int x = 0; x < shape.width + step.width - 1; ++x) {
    double* pixel = &row[x * channels];
    const int source_x = Inside(x - step.anchor_x, shape.width, step.border);
    if (source_x >= 0 && source_y >= 0) {
      const std::size_t source = static_cast<std::size_t>(source_y) * shape.width + source_x;
      for (std::size_t c = 0; c < channels; ++c) pixel[c] = image[source * channels + c];
    }
    for (std::size_t c = 0; weighted && c + 1 < channels; ++c) pixel[c] *= pixel[channels - 1];
  }
  return row;
}

// Turns a pixel's sums into its result.
void Finish(const Step& step, bool alpha, double blur_sum, std::span<const double> input,
            std::span<double> pixel) {
  const std::size_t colours = pixel.size() - (alpha ? 1 : 0);
  for (std::size_t c = 0; c < colours; ++c) {
    if (blur_sum != 0) {
      pixel[c] =
          pixel.back() == 0 ? 0 : pixel[c] / pixel.back() * blur_sum * step.scale + step.offset;
    } else {
      if (step.input_weight != 0) pixel[c] += step.input_weight * input[c];
      pixel[c] = pixel[c] * step.scale + step.offset;
    }
  }
  if (alpha) pixel.back() = blur_sum != 0 ? pixel.back() / blur_sum : input.back();
}

// Gives each transparent pixel the colour of the nearest visible one that the step's window
// reaches, or zero. Of equally near ones it takes the one in the nearest row, and then the earlier.
std::vector<double> Bled(const std::vector<double>& image, const Shape& shape, const Step& step) {
  const std::size_t channels = shape.channels;
  const Border border = step.border == Border::kWrap ? Border::kWrap : Border::kConstant;
  const int across = std::min(shape.width, std::max(step.anchor_x, step.width - 1 - step.anchor_x));
  const int down = std::min(shape.height, std::max(step.anchor_y, step.height - 1 - step.anchor_y));
  std::vector<std::pair<int, int>> offsets;
  for (int y = -down; y <= down; ++y) {
    for (int x = -across; x <= across; ++x) offsets.emplace_back(x, y);
  }
  std::ranges::sort(offsets, {}, [](std::pair<int, int> offset) {
    const auto [x, y] = offset;
    return std::tuple(x * x + y * y, std::abs(y), y, x);
  });
  std::vector<double> bled = image;
  for (std::size_t pixel = 0; pixel < shape.pixels(); ++pixel) {
    double* out = &bled[pixel * channels];
    if (out[channels - 1] != 0) continue;
    std::fill_n(out, channels, 0);
    for (const auto& [right, below] : offsets) {
      const int x = Inside(static_cast<int>(pixel % shape.width) + right, shape.width, border);
      const int y = Inside(static_cast<int>(pixel / shape.width) + below, shape.height, border);
      if (x < 0 || y < 0) continue;
      const double* other = &image[(static_cast<std::size_t>(y) * shape.width + x) * channels];
      if (other[channels - 1] == 0) continue;
      std::copy_n(other, channels - 1, out);
      break;
    }
  }
  return bled;
}

using Rows = std::span<const std::vector<double>>;

// The statistic for sample `x` of a row, where `rows` are the padded ones under the window.
double OfWindow(const Step& step, Rows rows, std::size_t x, std::size_t channels) {
  const std::size_t channel = x % channels;
  const bool joint = channel < 3 && (channels == 3 || channels == 4);
  const double* centre = &rows[step.anchor_y][x + step.anchor_x * channels];
  std::vector<double> values;
  double weighted = 0;
  double weights = 0;
  for (std::size_t i = 0; i < step.taps.size(); ++i) {
    if (step.taps[i] == 0) continue;
    const double* sample = &rows[i / step.width][x + i % step.width * channels];
    if (std::isnan(values.emplace_back(*sample))) return *sample;
    if (step.statistic != Statistic::kBilateral) continue;
    double distance = joint ? 0 : std::abs(*sample - *centre);
    for (int c = 0; joint && c < 3; ++c)
      distance += std::abs((sample - channel)[c] - (centre - channel)[c]);
    const double weight = step.taps[i] * std::exp(-0.5 * std::pow(distance / step.sigma_color, 2));
    weighted += weight * *sample;
    weights += weight;
  }
  if (step.statistic == Statistic::kBilateral) return weighted / weights;
  if (step.statistic == Statistic::kMinimum) return std::ranges::min(values);
  if (step.statistic == Statistic::kMaximum) return std::ranges::max(values);
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

std::vector<double> Apply(const Step& step, const std::vector<double>& image, const Shape& shape,
                          bool alpha, int row_stride) {
  const bool linear = step.statistic == Statistic::kSum;
  const double blur_sum = alpha && IsBlur(step) ? Sum(step) : 0;
  const std::size_t channels = shape.channels;
  const std::size_t length = shape.width * channels;
  std::vector<std::vector<double>> rows(shape.height + step.height - 1);
  std::vector<double> result(image.size());
  for (int y = 0; y < shape.height; ++y) {
    double* sums = &result[y * length];
    for (int i = 0; i < step.height && Checked(y, shape.height, row_stride); ++i) {
      std::vector<double>& row = rows[y + i];
      if (row.empty()) row = PaddedRow(image, shape, step, y + i - step.anchor_y, blur_sum != 0);
      for (int j = 0; j < step.width && linear; ++j) {
        const double tap = step.taps[i * step.width + j];
        const double* under = &row[j * channels];
        for (std::size_t x = 0; x < length; ++x) sums[x] += tap * under[x];
      }
    }
    for (std::size_t x = 0; x < length && !linear && Checked(y, shape.height, row_stride); ++x) {
      sums[x] = OfWindow(step, Rows(rows).subspan(y), x, channels);
    }
    rows[y] = std::vector<double>();
    for (std::size_t x = 0; x < length; x += channels) {
      Finish(step, alpha, blur_sum, {&image[y * length + x], channels}, {sums + x, channels});
    }
  }
  return result;
}

// What the step may add to the error that its input has, and what it makes of that error.
double ErrorAfter(const Step& step, const std::vector<double>& image, double before) {
  double largest = step.border == Border::kConstant ? std::abs(step.border_value) : 0;
  for (const double value : image) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  double weight = std::abs(step.input_weight);
  if (step.statistic == Statistic::kSum) {
    for (const double tap : step.taps) weight += std::abs(tap);
  } else {
    weight += 1;
  }
  weight *= std::abs(step.scale);
  return weight * before + kStepError * (weight * largest + std::abs(step.offset));
}

double RangeGain(SampleType from, SampleType to) {
  if (from == SampleType::kU8 && to == SampleType::kU16) return 65535.0 / 255;
  return from == SampleType::kU16 && to == SampleType::kU8 ? 255 / 65535.0 : 1;
}

double Saturate(double value, SampleType type) {
  if (type == SampleType::kF32) return value;
  if (std::isnan(value)) return 0;
  if (type == SampleType::kI16) return std::clamp(value, -32768.0, 32767.0);
  return std::clamp(value, 0.0, type == SampleType::kU8 ? 255.0 : 65535.0);
}

double Distance(double got, double want) {
  if (got == want || (std::isnan(got) && std::isnan(want))) return 0;
  return std::isnan(got - want) ? kInfinity : std::abs(got - want);
}

struct Expected {
  Shape shape;
  std::vector<double> image;
  double error = 0;
  double alpha_error = 0;  // Steps that leave alpha alone do not shrink it.
  bool blurred_alpha = false;
  std::vector<double> cancellation;  // By the latest step, if that resized with alpha.
};

Expected Expect(const Job& job, ConstImageView input) {
  Expected expected{input.shape, ToDoubles(input)};
  auto& [shape, image, error, alpha_error, blurred_alpha, cancellation] = expected;
  for (const Step& step : job.steps) {
    if (!cancellation.empty()) error *= std::ranges::max(std::exchange(cancellation, {}));
    if (step.resize) {
      Resized resized = Apply(*step.resize, image, shape, job.alpha);
      error = ErrorAfter({.taps = {resized.weight}}, image, error);
      if (job.alpha) alpha_error = ErrorAfter({.taps = {resized.weight}}, image, alpha_error);
      blurred_alpha = job.alpha;
      image = std::move(resized.samples);
      cancellation = std::move(resized.cancellation);
      shape = {step.resize->width, step.resize->height, shape.channels, shape.type};
      continue;
    }
    error = ErrorAfter(step, image, error);
    if (job.alpha && IsBlur(step)) {
      alpha_error = ErrorAfter({.border = step.border, .border_value = step.border_value}, image,
                               alpha_error);
      blurred_alpha = true;
    } else if (job.alpha && (step.taps.size() > 1 || step.statistic != Statistic::kSum)) {
      image = Bled(image, shape, step);
    }
    image = Apply(step, image, shape, job.alpha, &step == &job.steps.back() ? job.row_stride : 1);
  }
  return expected;
}

}  // namespace

Step WindowStep(Statistic statistic, int width, int height, bool round, double sigma) {
  Step step{.width = width,
            .height = height,
            .anchor_x = width / 2,
            .anchor_y = height / 2,
            .taps = {},
            .statistic = statistic};
  const auto share = [](int at, int radius) {
    return at == 0 ? 0 : std::pow(at / static_cast<double>(radius), 2);
  };
  for (int y = -step.anchor_y; y <= step.anchor_y; ++y) {
    for (int x = -step.anchor_x; x <= step.anchor_x; ++x) {
      const bool inside = !round || share(x, step.anchor_x) + share(y, step.anchor_y) <= 1 + 1e-14;
      const double weight = sigma > 0 ? std::exp(-0.5 * (x * x + y * y) / (sigma * sigma)) : 1;
      step.taps.push_back(inside ? weight : 0);
    }
  }
  return step;
}

std::vector<double> ToDoubles(ConstImageView image) {
  if (image.shape.type == SampleType::kU8) return Widen<std::uint8_t>(image);
  if (image.shape.type == SampleType::kU16) return Widen<std::uint16_t>(image);
  if (image.shape.type == SampleType::kI16) return Widen<std::int16_t>(image);
  return Widen<float>(image);
}

Comparison Compare(const Job& job, ConstImageView input, ConstImageView output) {
  const auto [shape, image, error, alpha_error, blurred_alpha, cancellation] = Expect(job, input);
  const SampleType type = output.shape.type;
  const double gain = RangeGain(input.shape.type, type);
  Comparison comparison{.tolerance = std::max(error, alpha_error) * gain +
                                     (type == SampleType::kF32 ? 0 : 0.5)};
  const std::vector<double> got = ToDoubles(output);
  const std::size_t channels = shape.channels;
  const std::size_t length = shape.width * channels;
  for (int y = 0; y < shape.height; ++y) {
    for (std::size_t x = 0; x < length && Checked(y, shape.height, job.row_stride); ++x) {
      const std::size_t at = y * length + x;
      const std::size_t alpha_at = blurred_alpha ? at - x % channels + channels - 1 : at;
      const bool hidden = at != alpha_at && got[alpha_at] == 0;
      const double want = hidden ? 0 : Saturate(image[at] * gain, type);
      ++comparison.compared;
      const bool cancels = at != alpha_at && !cancellation.empty();
      const double distance = Distance(got[at], want) / (cancels ? cancellation[at / channels] : 1);
      if (distance <= comparison.max_error) continue;
      comparison.max_error = distance;
      comparison.worst = std::format("x={} y={} channel {} is {} for {}", x / channels, y,
                                     x % channels, got[at], want);
    }
  }
  return comparison;
}

}  // namespace sluice::reference
