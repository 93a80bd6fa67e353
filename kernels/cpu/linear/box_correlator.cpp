#include <algorithm>
#include <limits>

#include "kernels/cpu/linear/correlators.h"
#include "kernels/cpu/linear/simd_box.h"
#include "kernels/cpu/linear/sums.h"
#include "kernels/cpu/rectangle_reducer.h"

namespace sluice::cpu {
namespace {

constexpr int kLeastFloatBoxSides = 16;  // Width and height together.

float TapOf(const Kernel& kernel) { return kernel.row().front() * kernel.column().front(); }

// By running sums, which are exact for integers.
template <class Sample, class Sum>
void WriteIntegerBoxes(const Correlation& correlation, const Operands& images, const Rect& tile) {
  const Kernel& kernel = *correlation.kernel;
  const Shape& shape = images.input.shape;
  const int height = kernel.height();
  const PaddedTile padded(images.input, correlation.sampling, kernel.bounds(), tile);
  const std::size_t margin = Samples(kBoxMargin, shape);
  RowRing<Sample> ring(height + 1, padded.samples(), images.input.checkpoint);
  const Rows<Sample> zeros(1, padded.samples());
  Rows<Sum> sums(3, margin + padded.samples());
  const BoxRows<Sum> rows{sums[0] + margin, sums[1] + margin, sums[2] + margin, Samples(1, shape)};
  SumWriter writer(correlation.epilogue, images, tile);
  for (int y = 0; y < padded.rect.height; ++y) {
    const int oldest = std::max(0, y - height);
    const auto under =
        ring.MoveTo(oldest, y + 1, [&](int row, Sample* out) { padded.LoadSamples(row, out); });
    MoveSums<Sample, Sum>(under[y - oldest], y < height ? zeros[0] : under.front(),
                          padded.samples(), sums[0] + margin, padded.RowsFrom(y + 1));
    if (y < height - 1) continue;
    SumRuns(rows, kernel.width(), writer.count(), TapOf(kernel), writer.buffer());
    writer.Store(y - height + 1, writer.buffer());
  }
}

// Samples are scaled first, so that a sum overflows only if the result does.
void WriteFloatBoxes(const Correlation& correlation, const Operands& images, const Rect& tile) {
  const Kernel& kernel = *correlation.kernel;
  const PaddedTile padded(images.input, correlation.sampling, kernel.bounds(), tile);
  RectangleReducer<float> reducer(
      Reduction::kSum, padded, kernel.bounds(),
      [&](int row, float* out) { padded.LoadRow(row, out, TapOf(kernel)); });
  SumWriter writer(correlation.epilogue, images, tile);
  for (int y = 0; y < tile.height; ++y) {
    reducer(y, writer[y]);
    writer.Store(y, writer[y]);
  }
}

}  // namespace

bool IsBox(const Correlation& correlation, const Shape& input) {
  const Kernel& kernel = *correlation.kernel;
  const auto flat = [](auto taps) { return std::ranges::min(taps) == std::ranges::max(taps); };
  return kernel.separable() && kernel.width() / 4 <= input.width &&
         kernel.width() + kernel.height() >=
             (input.type == SampleType::kF32 ? kLeastFloatBoxSides : 6) &&
         flat(kernel.row()) && flat(kernel.column()) && std::isnormal(TapOf(kernel));
}

Tiling BoxTiling(const Correlation& correlation, const Shape& output) {
  const Rect window = correlation.kernel->bounds();
  constexpr int kOtherRows = 10;
  const int rows = window.height + window.height / 64 + kOtherRows;
  Tiling tiling = RingTiling(window, output, sizeof(float), rows);
  // An integer output mostly comes from integers, whose ring is smaller.
  const int smaller = DivideUp<int>(window.height * SampleBytes(output.type), sizeof(float));
  tiling.largest = RingTiling(window, output, sizeof(float), smaller + kOtherRows).largest;
  return tiling;
}

TileWriter BoxCorrelator(const Correlation& correlation, SampleType input) {
  const double largest_sum =
      correlation.kernel->bounds().area() * (input == SampleType::kU8 ? 255 : 65535);
  auto* write = WriteFloatBoxes;
  if (LoadsExactly(correlation.sampling, input) &&
      largest_sum <= std::numeric_limits<std::int32_t>::max()) {
    if (input == SampleType::kU16) write = WriteIntegerBoxes<std::uint16_t, std::uint32_t>;
    if (input == SampleType::kI16) write = WriteIntegerBoxes<std::int16_t, std::uint32_t>;
    if (input == SampleType::kU8) {
      write = largest_sum <= 65535 ? WriteIntegerBoxes<std::uint8_t, std::uint16_t>
                                   : WriteIntegerBoxes<std::uint8_t, std::uint32_t>;
    }
  }
  return std::bind_front(write, std::cref(correlation));
}

}  // namespace sluice::cpu
