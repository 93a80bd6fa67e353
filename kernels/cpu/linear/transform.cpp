#include "kernels/cpu/linear/transform.h"

#include <algorithm>
#include <limits>
#include <opencv2/core/hal/hal.hpp>

#include "kernels/cpu/linear/sums.h"

namespace sluice::cpu {
namespace {

// Rows that are summed together, while their spectra are in the cache.
constexpr int kBlockRows = 4 * kSpectraAtOnce;
constexpr std::size_t kMostTransformBytes = std::size_t{256} << 20;

// Costs, as the vector multiply-adds that the direct method does in the same time.
constexpr double kRowOfTapsCost = 3;  // For each vector of a spectrum.

// Measured on Zen 5 and Zen 3. With AVX-512 OpenCV has only its own loops for floats. Otherwise it
// calls IPP, which is faster but asks the processor for its maker each time.
double TransformCost(std::size_t floats) {
  const auto length = static_cast<double>(floats);
  return FloatLanes() == 16 ? (12 + length / 320) * length : 6000 + 6 * length;
}

// Those of the form 2^n, 2^n * 9 / 8 and 2^n * 3 / 2 are quick, and one of them fits any row well.
int NextLength(int length) { return length % 3 == 0 ? length / 3 * 4 : length / 8 * 9; }

int SpectrumRows(const Kernel& kernel) { return kernel.height() + kBlockRows - 1; }

// Of `length` complex numbers, and not scaled. Not thread-safe.
class Fourier {
 public:
  enum Direction { kForward = 0, kInverse = CV_HAL_DFT_INVERSE };

  Fourier(int length, Direction direction)
      : plan_(cv::hal::DFT1D::create(length, kBlockRows, CV_32F, direction)) {}

  void operator()(const float* in, float* out) const {
    plan_->apply(reinterpret_cast<const uchar*>(in), reinterpret_cast<uchar*>(out));
  }

 private:
  cv::Ptr<cv::hal::DFT1D> plan_;
};

// The taps are real, so one complex transform serves two signals: a channel of a row's left half as
// its real part, and of the right half as its imaginary part.
struct Halves {
  // `pixels` is the row with its halo. The rest of `signal` stays zero.
  void Pack(const float* pixels, std::size_t halo, float* signal) const {
    for (std::size_t x = 0; x < left + halo; ++x) signal[2 * x] = pixels[x * channels];
    for (std::size_t x = 0; x < right + halo; ++x)
      signal[2 * x + 1] = pixels[(left + x) * channels];
  }

  void Unpack(const float* signal, float* pixels) const {
    for (std::size_t x = 0; x < left; ++x) pixels[x * channels] = signal[2 * x];
    for (std::size_t x = 0; x < right; ++x) pixels[(left + x) * channels] = signal[2 * x + 1];
  }

  std::size_t left;
  std::size_t right;
  std::size_t channels;
};

}  // namespace

std::optional<TransformSize> ChooseTransform(const Correlation& correlation, const Shape& shape) {
  const Kernel& kernel = *correlation.kernel;
  if (kernel.separable() || correlation.direct || correlation.sampling.premultiply) return {};
  const int tile_height = std::min(shape.height, std::max(8 * kernel.height(), 256));
  const double transforms =
      2.0 * shape.height + (DivideUp(shape.height, tile_height) + 1.0) * kernel.height();
  const double lanes = FloatLanes();

  std::optional<TransformSize> best;
  double least = DirectCost(kernel) * static_cast<double>(shape.pixels()) / lanes;
  for (int length = 256; length <= std::max(1152, 4 * kernel.width());
       length = NextLength(length)) {
    const int tile_width = std::min(shape.width, 2 * (length - kernel.width() + 1));
    if (tile_width <= 0) continue;
    const std::size_t floats = std::size_t{2} * length;
    const double sums = static_cast<double>(floats) / lanes * kernel.height() * shape.height;
    const double cost = DivideUp(shape.width, tile_width) *
                        (transforms * TransformCost(floats) + sums * kRowOfTapsCost);
    const std::size_t bytes = Samples(SpectrumRows(kernel) + kBlockRows, shape) *
                              FloatRows::Pitch(floats) * sizeof(float);
    if (cost >= least || bytes > kMostTransformBytes) continue;
    least = cost;
    best = {length, {.width = tile_width, .height = tile_height}, bytes};
  }
  return best;
}

FloatRows TransformCorrelator::SpectraOf(const Kernel& kernel, int length) {
  const std::vector<float> taps = kernel.Dense();
  const Fourier conjugate(length, Fourier::kInverse);
  FloatRows spectra(kernel.height(), std::size_t{2} * length);
  FloatRows signal(1, std::size_t{2} * length);
  auto tap = taps.begin();
  for (int row = 0; row < kernel.height(); ++row) {
    for (std::ptrdiff_t x = 0; x < kernel.width(); ++x) {
      signal[0][2 * x] = *tap++ / static_cast<float>(length);
    }
    conjugate(signal[0], spectra[row]);
  }
  return spectra;
}

TransformCorrelator::TransformCorrelator(const Correlation& correlation, const DirectTaps& taps,
                                         int length, const FloatRows& spectra)
    : correlation_(&correlation),
      direct_(correlation, taps),
      length_(length),
      largest_sample_(static_cast<float>(std::numeric_limits<float>::max() / (8.0 * length_) /
                                         std::max(1.0, correlation.kernel->AbsoluteSum()))),
      spectra_(&spectra) {}

bool TransformCorrelator::TryTransform(const Operands& images, const Rect& tile) const {
  const Kernel& kernel = *correlation_->kernel;
  const Shape& shape = images.input.shape;
  const int channels = shape.channels;
  const int halo = kernel.width() - 1;
  const auto width = static_cast<std::size_t>(tile.width);
  const Halves halves{width - width / 2, width / 2, Samples(1, shape)};
  const std::size_t floats = std::size_t{2} * length_;
  const int ring_rows = SpectrumRows(kernel);
  const Fourier forward(length_, Fourier::kForward);
  const Fourier inverse(length_, Fourier::kInverse);

  // A row of the image has a row for each channel in these two.
  FloatRows ring(ring_rows * channels, floats, images.input.checkpoint);
  FloatRows products(kBlockRows * channels, floats);
  FloatRows signals(2, floats);
  FloatRows pixels(1, Samples(tile.width + halo, shape));
  SumWriter writer(correlation_->epilogue, images, tile);
  std::vector<const float*> window(ring_rows);
  std::vector<float*> sums(kBlockRows);

  int loaded = 0;
  for (int y = 0; y < tile.height; y += kBlockRows) {
    const int rows = std::min(kBlockRows, tile.height - y);
    for (; loaded < y + rows + kernel.height() - 1; ++loaded) {
      LoadRow(images.input, correlation_->sampling, tile.x - kernel.anchor_x(),
              tile.y - kernel.anchor_y() + loaded, tile.width + halo, pixels[0]);
      if (!AllWithin(pixels[0], Samples(tile.width + halo, shape), largest_sample_)) return false;
      for (int c = 0; c < channels; ++c) {
        halves.Pack(pixels[0] + c, halo, signals[0]);
        forward(signals[0], ring[loaded % ring_rows * channels + c]);
      }
    }
    for (int c = 0; c < channels; ++c) {
      for (int i = 0; i < ring_rows; ++i) window[i] = ring[(y + i) % ring_rows * channels + c];
      for (int i = 0; i < kBlockRows; ++i) sums[i] = products[i * channels + c];
      images.input.checkpoint.Spend(StepsFor(kBlockRows * kernel.height(), floats));
      CorrelateSpectra(window, (*spectra_)[0], spectra_->pitch(), floats, sums);
    }
    for (int row = 0; row < rows; ++row) {
      for (int c = 0; c < channels; ++c) {
        inverse(products[row * channels + c], signals[1]);
        halves.Unpack(signals[1], pixels[0] + c);
      }
      writer.Store(y + row, pixels[0]);
    }
  }
  return true;
}

}  // namespace sluice::cpu
