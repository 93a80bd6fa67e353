#include "kernels/cuda/linear/costs.h"

#include <algorithm>
#include <set>

#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/tensor/forms.h"

namespace sluice::cuda::cost {
namespace {

constexpr double kForByteMoved = 0.34;
constexpr double kForFloatCopy = 2 * sizeof(float) * kForByteMoved;
constexpr double kForFftSetUp = 120e6;  // Each set of taps has a spectrum and launches of its own.
constexpr double kForProduct = 0.05;    // Of matrices, for 128 outputs.
constexpr double kForBandsOfProduct = 0.2e6;  // The host makes them for each set of taps.

// No kernel is quicker than a copy.
double AtLeastCopy(const PassBatch& batch, const Architecture& card, double instructions,
                   double products = 0) {
  const std::size_t bytes =
      SampleBytes(batch.settings.input_type) + SampleBytes(batch.settings.output_type);
  return std::max(card.floats * instructions + products,
                  card.memory * kForByteMoved * static_cast<double>(bytes));
}

// Loading a tile as a plane of floats, and storing it. Grey floats move as vectors.
double Planes(const PassBatch& batch) {
  return batch.settings.input_type == SampleType::kF32 && batch.settings.channels == 1 ? 1 : 2;
}

// A sample's share of what each set of taps takes once.
double SetUp(const PassBatch& batch, double for_set) {
  double samples = 0;
  std::set<const Kernel*> kernels;
  for (const PassImage& image : batch.images) {
    samples += static_cast<double>(image.width) * image.height * batch.settings.channels;
    kernels.insert(image.kernel);
  }
  return for_set * static_cast<double>(batch.SharesTaps() ? 1 : kernels.size()) / samples;
}

// Each row of taps also loads its inputs, which costs as much as a few taps more.
double UnrolledRows(int width, int height) { return 0.029 * height * (width + 1.5); }
double GeneralRows(int width, int height) { return 1 + 0.034 * height * (width + 4); }
double ColumnTaps(int height) { return 0.06 * height; }

}  // namespace

double Bytes(const PassBatch& batch, const Architecture& card) {
  const int side = 2 * std::max(1, batch.kernel().Reach()) + 1;
  return AtLeastCopy(batch, card,
                     (0.35 + 0.037 * side * side) * (HasAlignedBytes(batch) ? 1 : 1.45));
}

double Tma(const PassBatch& batch, const Architecture& card) {
  return AtLeastCopy(batch, card,
                     0.6 + 0.029 * batch.kernel().height() * (batch.kernel().width() + 1));
}

double Column(const PassBatch& batch, const Architecture& card) {
  return AtLeastCopy(batch, card, Planes(batch) + ColumnTaps(batch.kernel().height()));
}

double Unrolled(const PassBatch& batch, const Architecture& card) {
  const Kernel& kernel = batch.kernel();
  return AtLeastCopy(batch, card, Planes(batch) + UnrolledRows(kernel.width(), kernel.height()));
}

double General(const PassBatch& batch, const Architecture& card) {
  const Kernel& kernel = batch.kernel();
  return AtLeastCopy(batch, card, Planes(batch) + GeneralRows(kernel.width(), kernel.height()));
}

double SeparableInOneLaunch(const PassBatch& batch, const Architecture& card) {
  const Kernel& kernel = batch.kernel();
  return AtLeastCopy(batch, card, Planes(batch) + 0.3 + 0.04 * (kernel.width() + kernel.height()));
}

double SeparableInTwoLaunches(const PassBatch& batch, const Architecture& card) {
  const Kernel& kernel = batch.kernel();
  const auto launch = [&](double taps) {
    return std::max(card.memory * kForFloatCopy, card.floats * (Planes(batch) + taps));
  };
  return launch(ColumnTaps(kernel.height())) + launch(GeneralRows(kernel.width(), 1));
}

double RunningSum(const PassBatch& batch, const Architecture& card) {
  return std::max(card.memory, card.floats) * (2 * Planes(batch) + 9.5);
}

double Fft(const PassBatch& batch, const Architecture& card) {
  return Planes(batch) + 25 * card.memory + SetUp(batch, kForFftSetUp);
}

double TensorPlanes(const PassBatch& batch, const Architecture& card) {
  const int products = TensorPlanesProducts(batch.kernel());
  return AtLeastCopy(batch, card,
                     2.6 * Planes(batch) * TensorPlanesParts(batch.kernel()) + 0.008 * products,
                     card.tensor_halves * kForProduct * products) +
         SetUp(batch, kForBandsOfProduct * products);
}

double TensorBytes(const PassBatch& batch, const Architecture& card) {
  const int products = TensorBytesProducts(batch);
  return AtLeastCopy(batch, card, 1.15 + 0.01 * products,
                     card.tensor_bytes * kForProduct * products) +
         SetUp(batch, kForBandsOfProduct * products);
}

// A longer reach takes more registers, which leaves fewer warps to hide each other's waits.
double TensorSeparable(const PassBatch& batch, const Architecture& card) {
  const int products = TensorSeparableProducts(batch);
  return AtLeastCopy(batch, card, (0.04 + 0.004 * products) * products,
                     card.tensor_halves * kForProduct * products);
}

}  // namespace sluice::cuda::cost
