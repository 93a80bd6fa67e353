#include "kernels/cuda/linear/costs.h"

#include <algorithm>
#include <set>

namespace sluice::cuda::cost {
namespace {

constexpr double kForByteMoved = 0.34;
constexpr double kForFloatCopy = 2 * sizeof(float) * kForByteMoved;
constexpr double kForFftSetUp = 120e6;  // Each set of taps has a spectrum and launches of its own.

// No kernel is quicker than a copy.
double AtLeastCopy(const PassBatch& batch, double estimate) {
  const std::size_t bytes =
      SampleBytes(batch.settings.input_type) + SampleBytes(batch.settings.output_type);
  return std::max(estimate, kForByteMoved * static_cast<double>(bytes));
}

// Loading a tile as a plane of floats, and storing it. Grey floats move as vectors.
double Planes(const PassBatch& batch) {
  return batch.settings.input_type == SampleType::kF32 && batch.settings.channels == 1 ? 1 : 2;
}

// Each row of taps also loads its inputs, which costs as much as a few taps more.
double UnrolledRows(int width, int height) { return 0.029 * height * (width + 1.5); }
double GeneralRows(int width, int height) { return 1 + 0.034 * height * (width + 4); }
double ColumnTaps(int height) { return 0.06 * height; }

}  // namespace

double Bytes(const PassBatch& batch) {
  return AtLeastCopy(batch, 0.35 + 0.037 * batch.kernel().bounds().area());
}

double Tma(const PassBatch& batch) {
  return AtLeastCopy(batch, 0.6 + 0.029 * batch.kernel().height() * (batch.kernel().width() + 1));
}

double Column(const PassBatch& batch) {
  return AtLeastCopy(batch, Planes(batch) + ColumnTaps(batch.kernel().height()));
}

double Unrolled(const PassBatch& batch) {
  const Kernel& kernel = batch.kernel();
  return AtLeastCopy(batch, Planes(batch) + UnrolledRows(kernel.width(), kernel.height()));
}

double General(const PassBatch& batch) {
  const Kernel& kernel = batch.kernel();
  return AtLeastCopy(batch, Planes(batch) + GeneralRows(kernel.width(), kernel.height()));
}

double SeparableInOneLaunch(const PassBatch& batch) {
  const Kernel& kernel = batch.kernel();
  return AtLeastCopy(batch, Planes(batch) + 0.3 + 0.04 * (kernel.width() + kernel.height()));
}

double SeparableInTwoLaunches(const PassBatch& batch) {
  const Kernel& kernel = batch.kernel();
  return std::max(kForFloatCopy, Planes(batch) + ColumnTaps(kernel.height())) +
         std::max(kForFloatCopy, Planes(batch) + GeneralRows(kernel.width(), 1));
}

double RunningSum(const PassBatch& batch) { return 2 * Planes(batch) + 9.5; }

double Fft(const PassBatch& batch) {
  double samples = 0;
  std::set<const Kernel*> kernels;
  for (const PassImage& image : batch.images) {
    samples += static_cast<double>(image.width) * image.height * batch.settings.channels;
    kernels.insert(image.kernel);
  }
  const auto sets = static_cast<double>(batch.SharesTaps() ? 1 : kernels.size());
  return Planes(batch) + 25 + kForFftSetUp * sets / samples;
}

}  // namespace sluice::cuda::cost
