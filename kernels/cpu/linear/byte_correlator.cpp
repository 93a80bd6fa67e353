#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/cpu/linear/correlators.h"
#include "kernels/cpu/linear/simd_bytes.h"
#include "kernels/cpu/row_writer.h"
#include "kernels/cpu/window_rows.h"

namespace sluice::cpu {
namespace {

constexpr int kByteRowsAtOnce = 15;
constexpr double kLargestByteGain = 1 << 22;
constexpr double kMostTapError = 1e-6;  // Of their absolute sum: a tenth of what a step may have.

// Looks for the largest unit of which every tap across is nearly a whole multiple.
std::optional<ByteTaps> InWholeNumbers(const Kernel& kernel) {
  const int middle = kernel.width() / 2;
  const std::span<const float> right = kernel.row().subspan(middle);
  ByteTaps taps{.side = kernel.width(), .odd = kernel.row().front() != kernel.row().back()};
  double largest = std::abs(right[0]);
  double allowed = kMostTapError * largest;
  for (int j = 1; j <= middle; ++j) {
    if (kernel.row()[middle - j] != (taps.odd ? -right[j] : right[j])) return {};
    largest = std::max<double>(largest, std::abs(right[j]));
    allowed += 2 * kMostTapError * std::abs(right[j]);
  }
  for (int units = 1; units <= std::numeric_limits<std::int16_t>::max() && largest > 0; ++units) {
    const double in_one = units / largest;
    double error = 0;
    for (int j = 0; j <= middle; ++j) {
      taps.across[j] = static_cast<std::int16_t>(right[j] * in_one + std::copysign(0.5, right[j]));
      error += (j == 0 ? 1 : 2) * std::abs(right[j] * in_one - taps.across[j]);
    }
    if (error > allowed * in_one) continue;
    std::ranges::transform(kernel.column(), taps.down.begin(),
                           [&](double tap) { return static_cast<float>(tap * largest / units); });
    return taps;
  }
  return {};
}

void WriteBytes(const Correlation& correlation, const ByteTaps& taps, const Operands& images,
                const Rect& tile) {
  const PaddedTile padded(images.input, correlation.sampling, correlation.kernel->bounds(), tile);
  WindowRows<std::uint8_t> window(padded, tile, kByteRowsAtOnce + taps.side - 1);
  RowWriter<std::uint8_t> writer(images.output, tile, kByteRowsAtOnce);
  for (int y = 0; y < tile.height; y += kByteRowsAtOnce) {
    const int end = std::min(y + kByteRowsAtOnce, tile.height) + taps.side - 1;
    images.input.checkpoint.Spend(StepsFor(kByteRowsAtOnce * taps.side, writer.count()));
    window.MoveTo(
        y, end, [&](std::span<const std::uint8_t* const> rows, std::size_t at, std::size_t count) {
          std::array<std::uint8_t*, kByteRowsAtOnce> out{};
          for (int i = 0; i < kByteRowsAtOnce; ++i) out[i] = writer[y + i] + at;
          CorrelateBytes(taps, rows, images.input.shape.channels, count, out,
                         padded.RowsFrom(end, kByteRowsAtOnce, at));
        });
    writer.Store(y, kByteRowsAtOnce);
  }
}

}  // namespace

TileWriter ByteCorrelator(const Correlation& correlation, const Shape& input, SampleType output) {
  const Kernel& kernel = *correlation.kernel;
  if (input.type != SampleType::kU8 || output != SampleType::kU8 ||
      correlation.epilogue != Epilogue{} || !LoadsExactly(correlation.sampling, input.type) ||
      !kernel.separable() || kernel.AbsoluteSum() > kLargestByteGain ||
      kernel.width() != kernel.height() ||
      (kernel.width() != 3 && (kernel.width() != 5 || IsBox(correlation, input)))) {
    return nullptr;
  }
  // The search can take longer than a small image.
  thread_local std::optional<Kernel> latest;
  thread_local std::optional<ByteTaps> taps;
  if (latest != kernel) {
    latest.emplace(kernel);
    taps = InWholeNumbers(kernel);
  }
  if (!taps) return nullptr;
  return std::bind_front(WriteBytes, std::cref(correlation), *taps);
}

}  // namespace sluice::cpu
