#include "kernels/cpu/linear/volume_transform.h"

#include <algorithm>
#include <limits>
#include <opencv2/core.hpp>
#include <opencv2/core/hal/hal.hpp>

#include "kernels/cpu/linear/simd_sums.h"
#include "kernels/cpu/linear/volume_sums.h"

namespace sluice::cpu {
namespace {

// The taps are real, so one complex transform serves two signals: the upper half of a tile's slice
// as its real part, and the lower half as its imaginary part.
struct SliceSize {
  SliceSize(const Kernel& kernel, const Shape& volume)
      : width(LengthFor(volume.width, kernel.width())),
        height(LengthFor(DivideUp(volume.height, 2), kernel.height())),
        half(height - kernel.height() + 1) {}

  // Even parts of the side, which the cache holds. OpenCV takes a length of 1 for another layout.
  static int LengthFor(int side, int taps) {
    const int parts = DivideUp(side, std::max(128, taps));
    return cv::getOptimalDFTSize(std::max(2, DivideUp(side, parts) + taps - 1));
  }
  [[nodiscard]] std::size_t floats() const { return std::size_t{2} * width * height; }

  int width;
  int height;
  int half;  // The rows of output in each part.
};

// Not scaled, and not thread-safe.
class SliceFourier {
 public:
  SliceFourier(const SliceSize& size, int direction)
      : row_bytes_(2 * sizeof(float) * size.width),
        plan_(cv::hal::DFT2D::create(size.width, size.height, CV_32F, 2, 2,
                                     direction | CV_HAL_DFT_IS_CONTINUOUS)) {}

  void operator()(const float* in, float* out) const {
    plan_->apply(reinterpret_cast<const uchar*>(in), row_bytes_, reinterpret_cast<uchar*>(out),
                 row_bytes_);
  }

 private:
  std::size_t row_bytes_;
  cv::Ptr<cv::hal::DFT2D> plan_;
};

// Of the kernel's slices, conjugate and scaled.
std::shared_ptr<FloatRows> SliceSpectraOf(const Kernel& kernel, const SliceSize& size) {
  const std::vector<float> taps = kernel.Dense();
  const SliceFourier conjugate(size, CV_HAL_DFT_INVERSE);
  auto spectra = std::make_shared<FloatRows>(kernel.depth(), size.floats());
  FloatRows signal(1, size.floats());
  const auto cells = static_cast<float>(size.floats()) / 2;
  auto tap = taps.begin();
  for (int z = 0; z < kernel.depth(); ++z) {
    for (std::ptrdiff_t y = 0; y < kernel.height(); ++y) {
      for (int x = 0; x < kernel.width(); ++x) signal[0][2 * (y * size.width + x)] = *tap++ / cells;
    }
    conjugate(signal[0], (*spectra)[z]);
  }
  return spectra;
}

int RingSlices(const Kernel& kernel) { return kernel.depth() + kSpectraAtOnce - 1; }

// The work on one tile. It borrows all that it is given.
class VolumeTransform {
 public:
  VolumeTransform(const VolumeCorrelation& correlation, const SliceSize& size,
                  const Operands& images, const Rect& tile)
      : correlation_(correlation),
        kernel_(*correlation.kernel),
        size_(size),
        images_(images),
        tile_(tile),
        channels_(images.input.shape.channels),
        forward_(size, 0),
        inverse_(size, CV_HAL_DFT_INVERSE),
        ring_(RingSlices(kernel_) * channels_, size.floats(), images.input.checkpoint),
        products_(kSpectraAtOnce * channels_, size.floats()),
        signals_(2 * channels_, size.floats()),
        row_(1, Samples(size.width, images.input.shape)),
        writer_(correlation, images, tile) {}

  [[nodiscard]] bool TryWrite(const FloatRows& spectra) {
    const int ring = RingSlices(kernel_);
    std::vector<const float*> window(ring);
    std::vector<float*> sums(kSpectraAtOnce);
    for (int z = 0, loaded = 0; z < tile_.depth; z += kSpectraAtOnce) {
      const int slices = std::min(kSpectraAtOnce, tile_.depth - z);
      for (; loaded < z + slices + kernel_.depth() - 1; ++loaded) {
        if (!Load(loaded)) return false;
        for (int c = 0; c < channels_; ++c)
          forward_(signals_[c], ring_[loaded % ring * channels_ + c]);
      }
      for (int c = 0; c < channels_; ++c) {
        for (int i = 0; i < ring; ++i) window[i] = ring_[(z + i) % ring * channels_ + c];
        for (int i = 0; i < kSpectraAtOnce; ++i) sums[i] = products_[i * channels_ + c];
        images_.input.checkpoint.Spend(StepsFor(kSpectraAtOnce * ring, size_.floats()));
        CorrelateSpectra(window, spectra[0], spectra.pitch(), size_.floats(), sums);
      }
      for (int i = 0; i < slices; ++i) Store(z + i, i);
    }
    return true;
  }

 private:
  // Where a row of one half begins in a signal.
  [[nodiscard]] std::size_t RowStart(int half, int y) const {
    return std::size_t{2} * y * size_.width + half;
  }

  // Fills the first signals, whose cells beyond the halo stay zero. False for a value that is not
  // tame.
  bool Load(int index) {
    const auto largest = static_cast<float>(std::numeric_limits<float>::max() /
                                            (8.0 * static_cast<double>(size_.floats())) /
                                            std::max(1.0, kernel_.AbsoluteSum()));
    const int z = SliceUnder(correlation_, images_, tile_, index);
    const int width = tile_.width + kernel_.width() - 1;
    const std::size_t samples = Samples(width, images_.input.shape);
    for (int half = 0; half * size_.half < tile_.height; ++half) {
      const int rows = std::min(size_.half, tile_.height - half * size_.half);
      for (int y = 0; y < rows + kernel_.height() - 1; ++y) {
        if (z == kOutside) {
          std::fill_n(row_[0], samples, correlation_.sampling.border_value);
        } else {
          LoadRow({images_.input.Slice(z), images_.input.checkpoint}, correlation_.sampling,
                  tile_.x - kernel_.anchor_x(),
                  tile_.y + half * size_.half + y - kernel_.anchor_y(), width, row_[0]);
        }
        if (!AllWithin(row_[0], samples, largest)) return false;
        for (int c = 0; c < channels_; ++c) {
          float* cells = signals_[c] + RowStart(half, y);
          for (std::ptrdiff_t x = 0; x < width; ++x) cells[2 * x] = row_[0][x * channels_ + c];
        }
      }
    }
    return true;
  }

  void Store(int z, int product) {
    for (int c = 0; c < channels_; ++c)
      inverse_(products_[product * channels_ + c], signals_[channels_ + c]);
    for (int y = 0; y < tile_.height; ++y) {
      for (int c = 0; c < channels_; ++c) {
        const float* cells = signals_[channels_ + c] + RowStart(y / size_.half, y % size_.half);
        for (std::ptrdiff_t x = 0; x < tile_.width; ++x) row_[0][x * channels_ + c] = cells[2 * x];
      }
      writer_.Store(y, z, row_[0]);
    }
  }

  const VolumeCorrelation& correlation_;
  const Kernel& kernel_;
  SliceSize size_;
  const Operands& images_;
  const Rect& tile_;
  int channels_;
  SliceFourier forward_;
  SliceFourier inverse_;
  FloatRows ring_;  // A slice has a row for each channel in these three.
  FloatRows products_;
  FloatRows signals_;
  FloatRows row_;
  VolumeSumWriter writer_;
};

}  // namespace

Tiling VolumeTransformTiling(const Kernel& kernel, const Shape& volume) {
  const SliceSize size(kernel, volume);
  const Rect largest{.width = std::min(volume.width, size.width - kernel.width() + 1),
                     .height = std::min(volume.height, 2 * size.half),
                     .depth = std::min(volume.depth, std::max(128, 8 * kernel.depth()))};
  const std::size_t slices =
      Samples(RingSlices(kernel) + kSpectraAtOnce + 2, volume) + kernel.depth();
  return {largest,
          [bytes = slices * size.floats() * sizeof(float)](const Rect& /*tile*/) { return bytes; },
          false, largest.height};
}

TileWriter ByVolumeTransform(const VolumeCorrelation& correlation, const Shape& volume,
                             TileWriter direct) {
  const Kernel& kernel = *correlation.kernel;
  const SliceSize size(kernel, volume);
  const auto spectra =
      kernel.memo().Get({"spectra on the host"}, [&] { return SliceSpectraOf(kernel, size); },
                        {size.width, size.height});
  return [&correlation, size, spectra, direct = std::move(direct)](const Operands& images,
                                                                   const Rect& tile) {
    if (!VolumeTransform(correlation, size, images, tile).TryWrite(*spectra)) direct(images, tile);
  };
}

}  // namespace sluice::cpu
